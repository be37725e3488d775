"""A user's modules that fail to load, or open a file by a path relative to the workspace."""

from contextlib import chdir

import pandas as pd
import pytest

from foldwise.core.errors import FoldwiseError
from foldwise.core.workspace import opened, user_module
from foldwise.features.user_features import custom_features
from foldwise.workspace.record import write_file

READERS = ('int(open("features/n.txt").read())', 'np.loadtxt("features/n.txt")')


def feature(tmp_path, reader, directory):
    source = f"import numpy as np\nfrom pathlib import Path\ndef n(rows): return [{reader}]"
    write_file(tmp_path / "own/features/custom.py", source.encode())
    for folder, content in {"own": b"1", "copy": b"1", "other": b"2"}.items():
        write_file(tmp_path / folder / "features/n.txt", content)
    with chdir(tmp_path / directory), opened(tmp_path / "own"):
        return custom_features(pd.DataFrame({"text": ["a"]}))["n"].tolist()


@pytest.mark.parametrize("reader", READERS)
def test_a_relative_path_gives_the_workspaces_file_or_says_what_to_do(tmp_path, reader):
    assert feature(tmp_path, reader, "own") == feature(tmp_path, reader, "copy") == [1]
    with pytest.raises(FoldwiseError, match=r"opens features/n.txt, which is not in .*os.chdir"):
        feature(tmp_path, reader, ".")
    with pytest.raises(FoldwiseError, match=r"custom.py names features/n.txt, which is another"):
        feature(tmp_path, reader, "other")


def test_a_path_from_the_module_works_anywhere(tmp_path):
    reader = 'np.loadtxt(Path(__file__).parents[1] / "features/n.txt")'
    assert feature(tmp_path, reader, "other") == feature(tmp_path, reader, ".") == [1]


@pytest.mark.parametrize("module", ["features.custom", "pipeline.scoring.custom", "pipeline.blend"])
@pytest.mark.parametrize(
    ("line", "error"),
    [("def f(:", "SyntaxError"), ("import nowhere", "ModuleNotFoundError"), ("oops", "NameError")],
)
def test_a_module_that_does_not_load_is_named_with_its_line(tmp_path, module, line, error):
    file = f"{module.replace('.', '/')}.py"
    write_file(tmp_path / file, f"x = 1\n{line}\n".encode())
    with opened(tmp_path), pytest.raises(FoldwiseError, match=f"^{file}, line 2: {error}"):
        user_module(module)
