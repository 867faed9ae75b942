"""What the nodes share: start-up, parameters, tf and diagnostics."""
