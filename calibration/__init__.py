"""Choosing the arithmetic that a model runs in, by measuring it on real pictures."""
