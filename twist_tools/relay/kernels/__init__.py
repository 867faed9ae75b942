"""C-level parts of the wire codecs."""
