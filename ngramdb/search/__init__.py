"""Find n-grams in a store: by pattern, by association, or against another store."""
