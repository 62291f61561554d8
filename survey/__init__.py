"""From drive logs to the files that engineers open."""
