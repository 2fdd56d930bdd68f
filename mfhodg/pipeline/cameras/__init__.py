"""What lets a model meet another camera: its working view, and copies of its training clips."""
