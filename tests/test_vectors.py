import functools
import gzip
import http.server
import threading
import zipfile

import numpy as np
import pytest

from foldwise.core.errors import FoldwiseError
from foldwise.text import vectors
from foldwise.text.vectors import coverage, look_up, read_vectors, read_words

LINES = b"the 1 2\n. . . 3 4\ncaf\xc3\xa9 5 6\n\xff\xfe 7 8\nthe 0 0\nParis -1e-1 .5\n# 9 9\n"
WORDS = ["the", ". . .", "café", "\ufffd\ufffd", "Paris", "#"]
VALUES = np.array([[1, 2], [3, 4], [5, 6], [7, 8], [-0.1, 0.5], [9, 9]], np.float32)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "v.txt").write_bytes(LINES)
    (tmp_path / "windows.txt").write_bytes(
        b"\xef\xbb\xbf" + LINES.replace(b"\n", b"\r\n") + b"\r\n"
    )
    (tmp_path / "v.vec").write_bytes(b"7 2\n" + LINES.replace(b"\n", b" \n"))
    (tmp_path / "v.txt.gz").write_bytes(gzip.compress(LINES))
    with zipfile.ZipFile("embeddings.zip", "w") as archive:
        archive.writestr("toy.2d/toy.2d.txt", LINES)
        archive.writestr("other/other.vec", "2 2\nthe 3 4\ncat 1 1\n")
    with zipfile.ZipFile("one.zip", "w") as archive:
        archive.writestr("v.txt", LINES)
    return tmp_path


@pytest.mark.parametrize(
    "source",
    [
        "v.txt", "windows.txt", "v.vec", "v.txt.gz", "one.zip", "embeddings.zip::toy.2d",
        "embeddings.zip::toy.2d/toy.2d.txt",
    ],
)  # fmt: skip
def test_every_format_gives_the_same_vectors(folder, source):
    words, matrix = read_vectors(source)
    assert words == read_words(source) == WORDS
    np.testing.assert_array_equal(matrix, VALUES, strict=True)
    words, matrix = read_vectors(source, {"Paris", ". . .", ".", "absent"})
    assert words == [". . .", "Paris"]
    np.testing.assert_array_equal(matrix, VALUES[[1, 4]])
    assert read_vectors(source, ())[1].shape == (0, 2)


def test_sources_are_averaged_or_joined(folder):
    sources, words = ["v.txt", "embeddings.zip::other"], ["the", "cat", "paris", "absent"]
    mean, found = look_up(sources, words)
    np.testing.assert_allclose(mean, [[2, 3], [1, 1], [-0.1, 0.5], [0, 0]])
    assert found.tolist() == [True, True, True, False]
    assert look_up(sources, words, "concat")[0][:2].tolist() == [[1, 2, 3, 4], [0, 0, 1, 1]]
    (folder / "wide.txt").write_text("the 1 2 3\n")
    with pytest.raises(FoldwiseError, match=r"wide\.txt has 3.*concat"):
        look_up(["v.txt", "wide.txt"], words)


def test_coverage_counts_words_and_running_text():
    assert coverage({"the": 9, "Teh": 1}, ["the", "cat"]) == {"words": 0.5, "text": 0.9}


@pytest.mark.parametrize(
    ("source", "content", "message"),
    [
        ("absent.txt", None, "no such file.*glove.6B.50d"),
        ("embeddings.zip", None, "name one member.*other/other.vec"),
        ("bad.txt", b"a 1 2\nb 1", "line 2: 1 values"),
        ("bad.txt", b"a 1 2\nb 1 x\n", "line 2: 'b'"),
        ("bad.txt", b"a 1 2\nb 1 nan\n", "line 2: 'b'"),
        ("bad.txt", b"", "not word vectors"),
        ("bad.bin", b"1 2\na \x00\x01", "not word vectors as text"),
        ("bad.gz", gzip.compress(LINES)[:-9], "cannot be read"),
        ("bad.txt", b"a 1.0 2.0\nb 1.0 2.0 3.0\n", "line 2: 3 values"),
    ],
    ids=range(9),
)
def test_bad_files_are_explained(folder, source, content, message):
    if content is not None:
        (folder / source).write_bytes(content)
    with pytest.raises(FoldwiseError, match=message):
        read_vectors(source)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a 1 2\rb 3 4\r", "line 1.*LF or CRLF"),
        (b"a\t1\t2\nb\t3\t4\n", "line 1.*no tabs"),
        (b"2 2\na\t1 2\nb\t3 4\n", "line 2.*no tabs"),
        ("a 1 2\nb 3 4\n".encode("utf-16"), "UTF-8"),
    ],
    ids=range(4),
)
def test_a_file_saved_another_way_does_not_pass_for_one_without_our_words(folder, content, message):
    (folder / "other.txt").write_bytes(content)
    with pytest.raises(FoldwiseError, match=message):
        read_vectors("other.txt", {"b"})


def test_a_published_name_is_downloaded_once_and_only_whole(folder, monkeypatch):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    (folder / "cut.zip").write_bytes((folder / "one.zip").read_bytes()[:50])
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(vectors, "cache_folder", lambda: folder / "cache")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        files = {"toy.2d": "embeddings.zip", "cut": "cut.zip", "gone": "gone.zip"}
        urls = {name: f"http://127.0.0.1:{server.server_port}/{f}" for name, f in files.items()}
        monkeypatch.setattr(vectors, "PUBLISHED", urls)
        assert read_words("toy.2d") == WORDS
        for name in ("cut", "gone"):
            with pytest.raises(FoldwiseError, match=r"could not download.*save it as"):
                read_words(name)
        server.shutdown()
    assert [path.name for path in (folder / "cache").iterdir()] == ["embeddings.zip"]
    assert read_words("toy.2d") == WORDS


def test_real_glove(real_data):
    words, matrix = read_vectors(str(real_data / "glove.6B.50d.txt.gz"))
    assert (words[0], matrix.shape) == ("the", (56_976, 50))
