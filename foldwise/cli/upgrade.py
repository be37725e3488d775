"""`foldwise upgrade`: bring a workspace up to the installed release."""

from argparse import Namespace

from foldwise.core.workspace import root
from foldwise.workspace.refresh import refresh


def run(args: Namespace) -> None:
    for line in refresh(root()):
        print(line)
