"""C-level parts of the frame tree."""
