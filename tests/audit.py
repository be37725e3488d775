"""Runs stages in turn, and prints the files that each one read. See `test_dvc_deps.py`."""

import json
import os
import sys
from contextlib import redirect_stdout
from pathlib import Path


def main(stages):
    root, read, reads = Path.cwd(), set(), {}
    sys.path.insert(0, str(root))

    def note(event, arguments):
        opens_a_path = event == "open" and isinstance(arguments[0], str | Path)
        if opens_a_path and not arguments[2] & (os.O_WRONLY | os.O_RDWR):
            read.add(Path(arguments[0]).absolute())

    def noting(library, name):
        """Compiled readers raise no audit event."""
        function = getattr(library, name)

        def call(path, *more, **keys):
            note("open", (path, "r", os.O_RDONLY))
            return function(path, *more, **keys)

        setattr(library, name, call)

    import pandas
    import safetensors.numpy

    noting(pandas, "read_parquet")
    noting(safetensors.numpy, "load_file")
    sys.addaudithook(note)
    for stage in stages:
        for name, module in list(sys.modules.items()):  # so that each stage imports its own
            if root in Path(vars(module).get("__file__") or "/").parents:
                del sys.modules[name]
        read.clear()
        from foldwise.cli import commands as cli

        with redirect_stdout(sys.stderr):
            assert cli.main(["stage", *stage.split("@")]) == 0
        files = (os.path.normpath(file) for file in list(read) if file.is_file())
        near = [file for file in files if Path(file).is_relative_to(root.parent)]
        reads[stage] = sorted(os.path.relpath(file) for file in near)
    print(json.dumps(reads))


if __name__ == "__main__":
    sys.dont_write_bytecode = True  # then importing a module opens its source
    main(sys.argv[1:])
