"""Records become sentences, and sentences become token ids."""
