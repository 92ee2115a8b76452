"""The best sentence through alternatives. Start at `decoding`; `alternatives` reads the input."""
