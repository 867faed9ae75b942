"""Requests to move the arm: reading them, running them and answering them."""
