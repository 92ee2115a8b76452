"""Part-of-speech tagging. Start at `tagger`, which joins the two halves of the model: `lexicon` and `transitions`."""
