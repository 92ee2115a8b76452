"""Files become text, and text becomes tokens.

The stages, in order:

1. `finding`: paths and folders become a list of files.
2. `files`: a file becomes decompressed, decoded text.
3. `records` and `delimited`: in a format that has fields, the text of one field is taken out.
4. `sentences`: the text becomes chunks with a sentence on each line.
5. `token_ids`: chunks become arrays of token ids, by the rules in `markers` and `tokenizers`.
6. `padding`: each sentence gets its `<s>` markers.
"""
