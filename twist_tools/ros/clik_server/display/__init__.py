"""What RViz shows: the scene and the planned path."""
