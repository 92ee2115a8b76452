"""Files become text, and text becomes tokens."""
