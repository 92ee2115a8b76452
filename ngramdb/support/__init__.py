"""Small tools that several parts share, and that know nothing of n-grams."""
