"""C-level collision checking, inlined into each compiled module that imports it."""
