"""Your own models. `model: NAME` in `params.yaml` finds the file `NAME.py` in this folder.

The file defines one subclass of `foldwise.models.Model`; there is nothing to register. It takes
the place of a built-in model of the same name. The manual's `docs/extending.md` has an example.
"""
