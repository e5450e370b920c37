"""What each network learns from: its batches, its training-only heads and its losses."""
