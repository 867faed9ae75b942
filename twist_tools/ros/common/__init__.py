"""What the nodes share: start-up, parameters, tf, replies and worker threads."""
