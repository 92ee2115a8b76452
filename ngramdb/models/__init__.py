"""Language models, on a live store or a frozen file."""
