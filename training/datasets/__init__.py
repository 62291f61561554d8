"""Reading labelled photos as users have them: one module for each format."""
