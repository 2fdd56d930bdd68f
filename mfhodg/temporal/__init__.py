"""Windows, timelines, live scores and per-frame features."""
