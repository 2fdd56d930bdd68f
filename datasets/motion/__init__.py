"""Frames to motion fields."""
