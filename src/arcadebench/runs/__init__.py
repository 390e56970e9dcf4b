"""Plays runs, stores them, and turns stored runs back into scores by replaying them."""
