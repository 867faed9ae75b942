"""C-level SE(3) maths, inlined into each compiled module that imports it."""
