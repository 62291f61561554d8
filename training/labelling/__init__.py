"""The labelling aid: proposed boxes for people to correct. It runs in the base install, without torch."""
