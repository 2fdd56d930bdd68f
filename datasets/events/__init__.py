"""Event-camera files to one sorted array."""
