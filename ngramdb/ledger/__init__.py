"""Which text a store has counted."""
