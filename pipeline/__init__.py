"""The stages of `dvc repro`, and what they share."""
