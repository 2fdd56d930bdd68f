"""Users' own labels: class folders, manifests and the exports of annotation tools."""
