"""How long commands and nodes take to start."""
