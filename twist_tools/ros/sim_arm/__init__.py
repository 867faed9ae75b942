"""The node that simulates an arm and its controller."""
