"""Files become text, and text becomes tokens.

The stages, in order:

1. `finding`: paths and folders become a list of files.
2. `files` and `compression`: a file becomes decompressed, decoded text.
3. `formats`: a reader takes out one field's text, or the running text. `delimited` splits CSV and TSV for it.
4. `reading`: the text becomes chunks with a sentence on each line. It first decides how, by `signs` and `wrapping`.
5. `token_ids`: chunks become arrays of token ids, by the rules in `markers` and `tokenizers`.
6. `padding`: each sentence gets its `<s>` markers.
"""
