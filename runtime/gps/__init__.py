"""Reading GPS logs and receivers, and finding the position at any moment."""
