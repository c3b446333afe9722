"""Pools the results of sites that cannot share their rows."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from chart2model.errors import DataError
from chart2model.metrics.metric import Metric
from chart2model.metrics.pooling import Method, standard_error_of
from chart2model.tables.read import read_text
from chart2model.validation.topics.groups import POOLED, Group, Sites


def pool_results(files: Sequence[str | Path], method: Method = "reml-hartung-knapp") -> Sites:
    """Each file is a `results.json`, its folder, or what `validate --json` or `evaluate --json` printed."""
    paths = [Path(file) / "results.json" if Path(file).is_dir() else Path(file) for file in files]
    documents = list(map(_read, paths))
    for later, document in enumerate(documents):
        if document in documents[:later]:
            raise DataError(f"{paths[later]} is the same as {paths[documents.index(document)]}. Give each site once.")
    horizons = {document.get("horizon") or document.get("outcome", {}).get("horizon") for document in documents}
    if len(horizons) > 1:
        raise DataError(
            "These results are for different horizons, or different kinds of outcome, and cannot be pooled."
        )
    names = [path.stem for path in paths]
    if len(set(names)) < len(names):
        names = [path.resolve().parent.name for path in paths]
    sites = Sites([_site(*each) for each in zip(names, documents, paths, strict=True)], method, hides=False)
    if not sites.pooled:
        raise DataError("Pooling needs the results of at least two sites that each have an estimate and an interval.")
    return sites


def _read(path: Path) -> dict[str, Any]:
    try:
        document = json.loads(read_text(path))
    except (ValueError, RecursionError):
        document = None
    if (
        not isinstance(document, dict)
        or not {"performance", "metrics"} & document.keys()
        or not isinstance(document.get("outcome", {}), dict)
    ):
        raise DataError(f"{path} is not a results.json, nor the output of `validate --json` or `evaluate --json`.")
    return document


def _site(name: str, document: dict[str, Any], path: Path) -> Group:
    try:
        given = document.get("performance") or document["metrics"]
        metrics = {
            key: Metric(*np.array([given[key][part] for part in ("estimate", "lower", "upper")], float).tolist())
            for key in POOLED
            if key in given
        }
        exact = document.get("standard_errors", {})
        errors = {
            key: float(exact.get(key) or standard_error_of(metric, POOLED[key])) for key, metric in metrics.items()
        }
        rows, events = int(document["n"]), int(document.get("events") or 0)
    except (LookupError, TypeError, ValueError, AttributeError):
        raise DataError(f"{path} is damaged. Copy it again.") from None
    return Group(name, rows, (events, rows - events), metrics, errors)
