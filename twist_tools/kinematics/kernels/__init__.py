"""C-level kinematics, inlined into each compiled module that imports it."""
