"""Your own features (`custom.py`), and the two tables that cleaning uses.

`contractions.csv` and `misspellings.csv` have a word under `before` and its replacement under
`after`. They apply to runs whose `clean` key has the step of the same name. Words match in any
case, and the replacement takes the case of the word in the text. In `misspellings.csv`, a word
that is its own replacement is never corrected.
"""
