"""Measuring on real pictures: the arithmetic that a model runs in, and a camera's place, lens and clock."""
