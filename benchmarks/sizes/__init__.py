"""Functions, commands and services on a small and a large input."""
