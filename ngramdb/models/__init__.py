"""Language models.

`model` says what every model offers, `results` what it answers, and `loading` opens whichever kind is at a path:

    live/       a store, smoothed as it is read, by the formulas in `smoothing`
    arpa/       an ARPA file, held in memory
    kenlm_file  a binary file of KenLM's, mapped. What it shares with an ARPA file is in `foreign`
    frozen      a mapped file of ours. Like the last two, it scores with the kernels in `tables/`, through `table_model`
    mixture     a weighted sum of other models

A model that is to be written out first becomes the one back-off form, in `backoff`. These steps build it:

    estimate/   from sorted counts
    mix         from the back-off forms of a mixture's parts
    edit        with only some of the words
    shrink      with only so many n-grams

`exchange/model_files.py` then writes it.
"""
