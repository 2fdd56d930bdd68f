"""Check clips, place them on their clocks, and say what is read for them."""
