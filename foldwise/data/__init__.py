"""From the organisers' files to datasets with folds, and from answers to files."""
