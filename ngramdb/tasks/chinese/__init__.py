"""Choose Chinese characters by their sounds: from `pinyin`, or in place of wrong `homophones`.

Both ask the `lexicon` which of a model's words have those sounds, and have `clauses` choose among them.
"""
