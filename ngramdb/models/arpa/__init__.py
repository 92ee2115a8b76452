r"""ARPA files, the text form in which language-model tools exchange back-off models.

    # ngramdb tokenizer: words   how the text was split, in comments that other tools skip
    # ngramdb lowercase: no

    \data\
    ngram 1=4                    the header: how many n-grams each order has
    ngram 2=2

    \1-grams:
    -0.6    cat    -0.3          an *entry*: a log10 probability, an n-gram, and perhaps a log10 back-off
    ...
    \end\

`reader` checks that structure, `entries` parses the entries, and `sort` makes a back-off model of them. `model` scores
with that, and `writer` writes one.
"""
