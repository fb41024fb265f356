"""Replays a study under other settings, and says which to choose."""
