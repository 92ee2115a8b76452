"""A store's model. `model` follows the store, and asks a `snapshot` of one commit for scores and next words."""
