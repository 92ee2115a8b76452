"""Decode the output of an acoustic model that was trained by CTC, with the help of a language model.

Such a model gives each *frame* of sound a probability for each *label*. A *path* takes one label in each frame. It
spells a text once its repeats are merged and its blanks are dropped, so `h h _ i` and `_ h i i` both spell `hi`.

    labels      what each label spells, and the frames as log probabilities
    lexicon     the model's words as a trie of bytes, which tells how an unfinished word may end
    search      the beam search, as a kernel
    decoding    runs it on one utterance, and reads the texts back
    tuning      finds the weights with the fewest word errors
"""
