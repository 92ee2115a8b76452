"""Commands for looking at a corpus."""
