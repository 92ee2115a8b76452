"""Tokens become sorted counts, in bounded memory. No SQL. Start reading at `counter.count`.

These terms are used throughout:

- A *key* is an n-gram as a row of word ids. Keys are *sorted* by their first id, then their second, and so on. Ids
  follow the byte order of their words, so this is also the order of the n-grams in a store.
- A *batch* is what enters: some tokens, or some counted n-grams, with word ids of its own.
- A *segment* is as many batches as fit in memory, renumbered to share one vocabulary.
- A *block* is a short array of keys and their values: the unit in which sorted n-grams are handed on.
- A *run* is a series of blocks that is sorted from end to end, and has each key once.
- To *spill* is to write a run to a temporary file, to free memory.
- A *pass* is what leaves: one vocabulary, and one run for each order. There is only one, unless the words are too many
  for memory. Each pass then has its own range of keys.
"""
