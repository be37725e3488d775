"""`make bench`: each row runs ours and the peer in turn, and prints a line of Markdown."""

import argparse
import importlib
from pathlib import Path

from benchmarks.harness import Row, Setup, Timing, measure

MODULES = ("transformer_rows", "model_rows", "text_rows", "repro_rows")


def _cell(timing: Timing) -> str:
    score = "" if timing.score is None else f", score {timing.score:.3f}"
    return f"{timing.seconds:.3g} s, {timing.megabytes:.0f} MB{score}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", help="default: all")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the archives")
    parser.add_argument("--scale", type=float, default=1.0, help="a fraction of each row's size")
    parser.add_argument("--encoder", default="sentence-transformers/all-MiniLM-L6-v2")
    args = parser.parse_args()
    rows: dict[str, Row] = {}
    for module in MODULES:
        # Later modules need libraries that a bare GPU machine lacks.
        if not (args.rows and rows.keys() >= set(args.rows)):
            rows |= {row.name: row for row in importlib.import_module(f"benchmarks.{module}").ROWS}
    if unknown := set(args.rows) - rows.keys():
        parser.error(f"no row {', '.join(sorted(unknown))}; choose from {', '.join(rows)}")
    setup = Setup(args.data.resolve(), args.scale, args.encoder)
    print("| Row | Work | Peer | Ours | The peer's | Ratio |\n|---|---|---|---|---|---|")
    for row in (rows[name] for name in args.rows or rows):
        ours, peer = measure(row.ours, setup), measure(row.peer, setup)
        cells = [f"`{row.name}`", row.work, row.peer_name, _cell(ours), _cell(peer)]
        print(f"| {' | '.join(cells)} | {peer.seconds / ours.seconds:.1f}× |", flush=True)


if __name__ == "__main__":
    main()
