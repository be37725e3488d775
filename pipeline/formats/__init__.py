"""Your own answer formats. `NAME.py` here holds one subclass of `foldwise.data.formats.Format`.

`foldwise add` tries each of them, and `--format NAME` or the key `data.format` chooses one.
"""
