"""Terms of the programme's cost."""
