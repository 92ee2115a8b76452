"""Records become sentences, and sentences become token ids.

1. `sentences`: text is cleaned (`escape_codes`, `long_runs`), cut into `chunks`, and perhaps split as `prose`.
2. `token_ids`: chunks become arrays of token ids, by the rules in `markers` and `tokenizers`.
3. `padding`: each sentence gets its `<s>` markers.
"""
