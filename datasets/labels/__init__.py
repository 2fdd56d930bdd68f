"""Labels as they come: class folders, manifests, lists of splits and annotation tools' exports."""
