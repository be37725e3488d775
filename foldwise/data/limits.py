"""Sizes past which input is refused. Each is far above any text competition's."""

TEXT = 5_000_000  # characters in a cell or an article
ROWS = 20_000_000  # in a file
CLASSES = 5_000
TARGETS = 1_000_000_000  # rows times classes, or characters of a span task: 4 GB as float32
UNPACKED = 20 * 2**30  # bytes in a source folder or an archive
FILES = 1_000_000  # in a source folder or an archive
