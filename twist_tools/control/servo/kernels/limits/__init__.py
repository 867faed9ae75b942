"""Rows of the programme's inequalities."""
