"""A back-off model as tables that kernels search: our own hash tables, or the hash tables or trie in a file of KenLM's.

hashing, layout    how our tables know an n-gram, and where they keep it. Both are part of a frozen model's format
filling            writes them, and `frozen_file` puts them in a file
kenlm_layout       where a file of KenLM's keeps its n-grams
look_up            finds n-grams in any of the three, with `kenlm_look_up` for KenLM's two
scoring            the back-off rule, on top of that
"""
