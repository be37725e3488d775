"""`foldwise predict`: new rows in, a file in the submission's format out, a chunk at a time."""

from argparse import Namespace

from pipeline import freshness, params
from pipeline.competitions import layout_of
from pipeline.errors import UserError
from pipeline.files import replacing
from pipeline.predictor import Predictor


def run(args: Namespace) -> None:
    settings = params.load()
    layout = layout_of(settings.competition(args.name))
    if args.output.is_dir() or args.output.resolve() == args.input.resolve():
        raise UserError(f"--output {args.output} is a folder or the input itself: name a new file")
    predictor = Predictor(args.name, settings.runs_of(args.name))
    freshness.require(args.name, layout.data, predictor.runs)
    with replacing(args.output) as draft:
        layout.write(
            draft, ((rows, predictor.answers(rows)) for rows in layout.read_new(args.input))
        )
    print(f"Wrote {args.output}")
