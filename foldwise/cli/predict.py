"""`foldwise predict`: new rows in, a file in the submission's format out, a chunk at a time."""

from argparse import Namespace
from dataclasses import replace

from foldwise import params
from foldwise.cli.outputs import refuse_to_overwrite
from foldwise.core.files import replacing
from foldwise.data.layouts import layout_of
from foldwise.ensemble import freshness


def run(args: Namespace) -> None:
    settings = params.load()
    competition = settings.competition(args.name)
    layout = reader = layout_of(competition)
    if args.encoding:  # messages suggest it as `add` takes it: FILE=ENCODING
        data = replace(competition.data, encoding=args.encoding.rpartition("=")[2], encodings=())
        reader = layout_of(replace(competition, data=data))
    refuse_to_overwrite(args.output, settings, args.input)
    predictor = freshness.require_models(settings, args.name)
    with replacing(args.output) as draft:
        layout.write(
            draft, ((rows, predictor.answers(rows)) for rows in reader.read_new(args.input))
        )
    print(f"Wrote {args.output}")
