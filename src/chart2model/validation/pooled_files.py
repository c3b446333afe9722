"""Pools the results of sites that cannot share their rows."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AliasChoices, AliasPath, BaseModel, ConfigDict, Field, ValidationError, model_validator

from chart2model.errors import DataError
from chart2model.metrics.metric import Metric
from chart2model.metrics.pooling import Method, standard_error_of
from chart2model.tables.documents import damage, read_json
from chart2model.tables.read import MEGABYTE
from chart2model.validation.topics.groups import POOLED, Group, Sites

RESULTS_VERSION = 1
LARGEST_RESULTS = 100 * MEGABYTE

Count = Annotated[int, Field(ge=0, lt=10**12)]
Figure = Annotated[float, Field(allow_inf_nan=False, gt=-1e30, lt=1e30)] | None


class _Estimate(BaseModel):
    estimate: Figure
    lower: Figure
    upper: Figure

    @model_validator(mode="after")
    def _rises(self) -> Self:
        if self.lower is not None and self.upper is not None and self.lower > self.upper:
            raise ValueError("its lower limit is above its upper")
        return self

    @property
    def metric(self) -> Metric:
        return Metric(*(math.nan if part is None else part for part in (self.estimate, self.lower, self.upper)))


class _Site(BaseModel):
    """The parts of a site's results that are pooled."""

    model_config = ConfigDict(defer_build=True)

    n: Count
    events: Count | None = None
    horizon: Figure = Field(None, validation_alias=AliasChoices("horizon", AliasPath("outcome", "horizon")))
    metrics: dict[str, _Estimate]
    standard_errors: dict[str, Figure] = {}

    def group(self, name: str) -> Group:
        metrics = {key: self.metrics[key].metric for key in POOLED if key in self.metrics}
        errors = {
            key: self.standard_errors.get(key) or standard_error_of(metric, POOLED[key])
            for key, metric in metrics.items()
        }
        return Group(name, self.n, (self.events or 0, self.n - (self.events or 0)), metrics, errors)


def pool_results(files: Sequence[str | Path], method: Method = "reml-hartung-knapp") -> Sites:
    """Each file is a `results.json`, its folder, or what `validate --json` or `evaluate --json` printed."""
    paths = [Path(file) / "results.json" if Path(file).is_dir() else Path(file) for file in files]
    documents = [read_json(path, LARGEST_RESULTS) for path in paths]
    read = list(map(_site, paths, documents))
    for later, document in enumerate(documents):
        if (first := documents.index(document)) < later:
            raise DataError(f"{paths[later]} is the same as {paths[first]}. Give each site once.")
    if len({(site.horizon, "rmse" in site.metrics) for site in read}) > 1:
        raise DataError(
            "These results are for different horizons, or different kinds of outcome, and cannot be pooled."
        )
    namings = ([path.stem for path in paths], [path.resolve().parent.name for path in paths])
    names = next((names for names in namings if len(set(names)) == len(names)), list(map(str, files)))
    sites = Sites(list(map(_Site.group, read, names)), method, hides=False)
    if not sites.pooled:
        raise DataError("Pooling needs the results of at least two sites that each have an estimate and an interval.")
    return sites


def _site(path: Path, document: Any) -> _Site:
    metrics = (document.get("performance") or document.get("metrics")) if isinstance(document, dict) else None
    if not isinstance(metrics, dict):
        raise DataError(f"{path} is not a results.json, nor the output of `validate --json` or `evaluate --json`.")
    if document.get("format_version", RESULTS_VERSION) != RESULTS_VERSION:
        raise DataError(
            f"{path} is not in format version {RESULTS_VERSION}, which this one reads. Upgrade chart2model."
        )
    try:
        return _Site.model_validate(document | {"metrics": {key: metrics[key] for key in POOLED if key in metrics}})
    except ValidationError as error:
        raise DataError(damage(path, error)) from None
