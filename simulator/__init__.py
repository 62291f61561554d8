"""A rendered drive whose damage and positions are known exactly."""
