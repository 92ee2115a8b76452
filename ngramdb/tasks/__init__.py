"""Applications of the counts and the models, one to a module."""
