"""Surveying in the vehicle, with nobody watching."""
