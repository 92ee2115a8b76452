"""Files become records, or running text.

1. `finding`: paths and folders become a list of files.
2. `deciding`: the user's `options` and a file's looks settle how it is read. `not_text` and `wrapping` judge its looks.
3. `files` and `compression`: a file becomes decompressed, decoded text.
4. `records`: a reader from `formats` takes out one field's text, or the running text.

`text_digest` sums up the text that was read, so that reading it again can be checked.
"""
