"""Ordering candidate sentences. Start at `ranking`, which adds a score from `word_classes` to the model's."""
