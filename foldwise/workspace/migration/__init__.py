"""From release 0.1.0, whose workspaces held a copy of the library, to a thin workspace.

`planning` works out every change without making any, and `applying` then makes them.
"""
