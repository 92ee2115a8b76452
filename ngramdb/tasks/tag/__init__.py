"""Part-of-speech tagging. Start at `tagger`, which joins the two halves of the model: `lexicon` and `transitions`."""

from ngramdb.tasks.tag.tagger import Tagger, Tagging

__all__ = ["Tagger", "Tagging"]
