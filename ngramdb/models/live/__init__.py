"""A store's model. `model` follows the store, and asks a `snapshot` of one commit to score, `predict` or `draw`."""
