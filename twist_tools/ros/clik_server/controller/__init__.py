"""Finding the arm's controller, and talking to it."""
