"""The operators of one step of a model, from its config.json."""
