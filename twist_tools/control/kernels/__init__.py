"""C-level parts of the control laws, inlined into each compiled module that imports them."""
