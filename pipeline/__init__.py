"""The stages of `dvc repro`, and your own models and metrics."""
