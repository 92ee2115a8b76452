"""Ordering candidate sentences. Start at `ranking`, which adds a score from `word_classes` to the model's."""

from ngramdb.tasks.rerank.ranking import Candidate, Ranked, ScoreFormula, rerank
from ngramdb.tasks.rerank.word_classes import WordClasses

__all__ = ["Candidate", "Ranked", "ScoreFormula", "WordClasses", "rerank"]
