"""From waypoints to joint paths, without time: lines, curves, free motion and blends."""
