"""Models by name. A new model is one file in this folder and one line in `MODELS`."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, get_args

from foldwise.config.competition import Data

ANY_TASK: tuple[str, ...] = get_args(Data.__annotations__["task"])
ROW_TASKS = ("binary", "multiclass", "multilabel", "regression")


@dataclass(frozen=True)
class Entry:
    """Classes are given by name, so that checking params imports neither torch nor LightGBM."""

    model: str  # under foldwise.models
    settings: str  # under foldwise
    notebook: str | None = None  # neural models train inside notebooks/NAME.ipynb
    tasks: tuple[str, ...] = ANY_TASK
    pairs_only: bool = False
    stacks: bool = False  # whether it reads `Dataset.inputs`
    threads: bool = False  # whether its jobs may run side by side in one process

    @property
    def module(self) -> str:
        return f"foldwise.models.{self.model.partition(':')[0]}"

    @property
    def neural(self) -> bool:
        """Whether a GPU would help. A pretrained encoder that only reads needs no notebook."""
        return bool(self.notebook) or "encoder" in self.config.__dataclass_fields__

    def model_class(self) -> Any:
        return resolve_name(f"foldwise.models.{self.model}")

    def __call__(self, *args: Any) -> Any:
        return self.model_class()(*args)

    @property
    def config(self) -> Any:
        return resolve_name(f"foldwise.{self.settings}")


MODELS = {
    "bayes": Entry("bayes:BayesModel", "config.classic:Bayes", tasks=ROW_TASKS[:3], threads=True),
    "cosine": Entry("cosine:CosineModel", "config.neural:Cosine", tasks=ROW_TASKS, pairs_only=True),
    "gbm": Entry("gbm:GbmModel", "config.classic:Gbm", stacks=True, threads=True),
    "imported": Entry("imported:ImportedModel", "config.imported:Imported", tasks=ROW_TASKS),
    "linear": Entry("linear:LinearModel", "config.classic:Linear", threads=True),
    "transformer": Entry(
        "transformer:TransformerModel", "config.neural:Transformer", "transformer"
    ),
    "birnn": Entry("birnn:BiRnnModel", "config.recurrent:BiRnn", "birnn", ROW_TASKS),
    "reader": Entry("attentive_reader:ReaderModel", "config.recurrent:Reader", "reader", ROW_TASKS),
    "bimpm": Entry(
        "bimpm:BimpmModel", "config.recurrent:Bimpm", "bimpm", ROW_TASKS, pairs_only=True
    ),
    "lstm-gru": Entry("lstm_gru:LstmGruModel", "config.recurrent:LstmGru", "lstm_gru", ROW_TASKS),
}


def model_named(name: str) -> Entry:
    return MODELS[name]
