"""The text that a store keeps: its tables, its index, and what reads them."""
