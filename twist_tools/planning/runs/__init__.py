"""From legs to runs: the timed motions between stops, at the speeds that waypoints ask for."""
