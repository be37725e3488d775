"""The flags of `foldwise kaggle`. Every command line imports this, so it stays light."""

from argparse import ArgumentParser


def declare(parser: ArgumentParser) -> None:
    pass
