"""Code competitions ship a few rows in place of the hidden test set, often copied from train."""

FEW = 50  # rows; those of well-known competitions have 3 to 36
FEW_COPIES = 1000


def is_dummy(train: int, test: int, copied: int) -> bool:
    """From the numbers of training rows, of test rows, and of test rows that are in train."""
    if test <= FEW and 10 * test <= train:
        return True
    return test <= FEW_COPIES and 2 * test <= train and copied >= 0.9 * test
