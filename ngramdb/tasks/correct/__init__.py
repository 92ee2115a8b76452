"""Spelling correction in context. Start at `corrector`, which uses `dictionary`, which uses `slips` and `letters`."""
