"""Opens a `model.json`."""

import json
from pathlib import Path

from pydantic import ValidationError

from chart2model.errors import ModelError
from chart2model.models.methods import UnknownMethod
from chart2model.models.model import FORMAT_VERSION, Model
from chart2model.tables.read import read_text


def load_model(path: str | Path) -> Model:
    """Opens a saved model, given its file or the folder of results that holds it. Nothing in the file is run."""
    path = Path(path) / "model.json" if Path(path).is_dir() else Path(path)
    try:
        document = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise ModelError(f"{path} is not valid JSON, so it is damaged or not a model. Copy it again.") from error
    if not isinstance(document, dict) or document.get("format") != "chart2model-model":
        raise ModelError(f"{path} is not a chart2model model. Give the model.json that `chart2model run` wrote.")
    try:
        if document["format_version"] > FORMAT_VERSION:
            raise ModelError(
                f"{path} has format version {document['format_version']}, from a newer chart2model. "
                f"This one reads up to version {FORMAT_VERSION}. Upgrade chart2model."
            )
        model = Model.model_validate(document)
        model.typical_risk()  # fails if the parameters and the predictors disagree
    except UnknownMethod as error:
        raise ModelError(
            f'{path} uses the method "{error}", which this chart2model lacks. Upgrade chart2model.'
        ) from None
    except ValidationError as error:
        first = error.errors()[0]
        raise ModelError(
            f"{path} is damaged at {'.'.join(map(str, first['loc']))}: {first['msg']}. Copy it again."
        ) from None
    except (LookupError, TypeError, ValueError, RecursionError) as error:
        raise ModelError(f"{path} is damaged: its parts do not fit together. Copy it again.") from error
    return model
