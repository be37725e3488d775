"""`preprocess@N`: fit the text cleaning that runs ask for with their `clean` key.

The steps are `contractions`, `misspellings`, `special` (characters), `lower` and `digits`.
"""

from foldwise.params import Params
from foldwise.stages import preprocess


def run(params: Params, name: str) -> None:
    maps = preprocess.read_maps()  # features/contractions.csv and features/misspellings.csv
    corpus = preprocess.Corpus(name)
    # Fitting mines more misspellings from the training text. It reads no label, so folds share it.
    cleaners = preprocess.fit_cleaners(corpus, params.runs_of(name), maps)
    # For the report: what changed, and vocabulary coverage before and after.
    summaries = preprocess.summarise(corpus, cleaners, maps)
    preprocess.save(name, cleaners, summaries)
