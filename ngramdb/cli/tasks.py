"""Commands that put the model to work."""
