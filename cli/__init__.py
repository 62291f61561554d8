"""The pavecam command: one thin module for each subcommand, with heavy imports inside the functions."""
