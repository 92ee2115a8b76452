"""Applications of the counts and the models. Each is a module or a subpackage; `shared` holds what several use."""
