"""C-level parts of planning, inlined into each compiled module that imports them."""
