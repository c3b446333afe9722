"""Opens and saves a `model.json`."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, StrictInt, ValidationError

from chart2model.errors import ModelError
from chart2model.models.column import Column
from chart2model.models.methods import UnknownMethod
from chart2model.models.model import FORMAT_VERSION, Model
from chart2model.tables.documents import damage, read_json
from chart2model.tables.files import write_files
from chart2model.tables.read import MEGABYTE

LARGEST_MODEL = 1000 * MEGABYTE

_compact = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode


class _Estimate(BaseModel):
    estimate: float | None
    lower: float | None
    upper: float | None


class _CaseMix(BaseModel):
    predictors: dict[str, tuple[float, float]] = {}
    mean_risk: float = 0
    spread: float = 0
    expected_c: float = 0


class _Origin(BaseModel):
    """The parts of a model's origin that are read again. The rest is only a record."""

    n: StrictInt = 0
    events: StrictInt | None = None
    procedure: str = ""
    published: str = ""
    performance: dict[str, _Estimate] = {}
    case_mix: _CaseMix | None = None


def load_model(path: str | Path) -> Model:
    """Opens a saved model, the folder of results that holds it, or a published one in TOML. Nothing in it is run."""
    if Path(path).suffix.lower() == ".toml":
        from chart2model.models.published import published_model

        return published_model(Path(path))
    path = Path(path) / "model.json" if Path(path).is_dir() else Path(path)
    document = read_json(path, LARGEST_MODEL, ModelError)
    if not isinstance(document, dict) or document.get("format") != "chart2model-model":
        raise ModelError(f"{path} is not a chart2model model. Give the model.json that `chart2model run` wrote.")
    try:
        if document["format_version"] > FORMAT_VERSION:
            raise ModelError(
                f"{path} has format version {document['format_version']}, from a newer chart2model. "
                f"This one reads up to version {FORMAT_VERSION}. Upgrade chart2model."
            )
        model = Model.model_validate(document)
        _Origin.model_validate(model.origin)
        _try_out(model)
    except UnknownMethod as error:
        raise ModelError(
            f'{path} uses the method "{error}", which this chart2model lacks. Upgrade chart2model.'
        ) from None
    except ValidationError as error:
        raise ModelError(damage(path, error)) from None
    except (LookupError, TypeError, ValueError, ArithmeticError, RecursionError) as error:
        raise ModelError(f"{path} is damaged: its parts do not fit together. Copy it again.") from error
    return model


def _try_out(model: Model) -> None:
    """Fails if the parameters disagree with the predictors or the outcome."""
    with np.errstate(all="ignore"):
        typical = model.risk({name: Column.of([np.nan]) for name in model.names}, 1)
    is_probability = model.outcome.type != "continuous"
    if typical.size != max(len(model.outcome.levels), 1) or (is_probability and ((typical < 0) | (typical > 1)).any()):
        raise ValueError("it does not predict its outcome")
    if model.threshold is not None and not model.outcome.is_risk:
        raise ValueError("only a risk has a threshold")


def save_model(model: Model, path: str | Path) -> None:
    """Given a folder, or a name with no extension, it writes `model.json` there."""
    path = Path(path) / "model.json" if Path(path).is_dir() or not Path(path).suffix else Path(path)
    if path.suffix.lower() != ".json":
        raise ModelError(f"A model is saved as JSON. End the name {path.name} in .json.")
    write_files({path: as_json(model.model_dump(mode="json"))})


def as_json(document: dict[str, Any]) -> bytes:
    """Indented, but with each list of numbers on one line, since a forest has very many."""
    return (_indented(document, "\n") + "\n").encode()


def _indented(value: Any, margin: str) -> str:
    inner = margin + " "
    if isinstance(value, dict) and value:
        items = (f"{_compact(str(key))}: {_indented(each, inner)}" for key, each in value.items())
        return "{" + inner + ("," + inner).join(items) + margin + "}"
    if isinstance(value, list | tuple) and not set(map(type, value)) <= {int, float}:
        return "[" + inner + ("," + inner).join(_indented(each, inner) for each in value) + margin + "]"
    return _compact(value)
