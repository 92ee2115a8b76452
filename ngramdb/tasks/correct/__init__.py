"""Spelling correction in context. Start at `corrector`, which uses `dictionary`, which uses `slips` and `letters`."""

from ngramdb.tasks.correct.corrector import Correction, Corrector

__all__ = ["Correction", "Corrector"]
