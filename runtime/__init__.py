"""Frames, GPS, APAGE, inference, the threaded pipeline and the drive log. Never imports torch."""
