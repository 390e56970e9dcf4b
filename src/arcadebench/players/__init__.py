"""One file for each way to reach a model. `registry.make_player` picks it."""
