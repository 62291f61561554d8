"""Reading GPS logs, and finding the position at any moment."""
