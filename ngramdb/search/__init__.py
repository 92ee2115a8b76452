"""Find n-grams in a store: by pattern, by association, against another store, or by SQL."""
