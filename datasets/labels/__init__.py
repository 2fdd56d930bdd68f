"""Users' labels: manifests, class folders and annotation tools' files."""
