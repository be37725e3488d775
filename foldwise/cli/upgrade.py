"""`foldwise upgrade`: bring a workspace up to the installed release."""

from argparse import Namespace

from foldwise.core.workspace import root
from foldwise.workspace.upgrade import upgrade


def run(args: Namespace) -> None:
    changed = False
    for line in upgrade(root()):
        print(line, flush=True)
        changed = True
    if changed:
        print("Next: pip install -r requirements.txt, dvc repro, and commit the changes with git.")
    else:
        print("The workspace is up to date.")
