"""Answer formats. Each detects, parses, writes and checks one spelling of answers.

`builtin.py` lists Foldwise's own. A user subclasses `Format` in `pipeline/formats/NAME.py`.
"""

from foldwise.data.formats.user import Format, user_file

__all__ = ["Format", "user_file"]
