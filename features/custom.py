"""Your own features. Each function here whose name has no leading underscore is one.

It gets a frame of strings with each text field and side column under its own name. In every
competition the first text field is also the column `text`, and the second of a pair `text2`.
It returns one number per row, or NaN where there is none:

    def links(rows: pd.DataFrame) -> pd.Series:
        return rows["text"].str.count("https?://")

`dvc repro` then gives `custom:links` to every `gbm` run. Return None to skip a competition, for
example one that lacks a column. A row's value must not depend on the other rows of the frame.
"""

import pandas as pd  # noqa: F401
