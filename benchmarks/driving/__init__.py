"""Driving real arms: arrival, limits, the cost of a step, and the rate of the node."""
