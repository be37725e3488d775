"""Text in, numbers out. Nothing here imports from `pipeline`."""
