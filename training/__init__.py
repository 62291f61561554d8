"""Data sets, the DDACDN network, its losses, the trainer and evaluation."""
