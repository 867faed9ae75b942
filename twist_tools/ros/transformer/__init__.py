"""The node that republishes twists in other frames."""
