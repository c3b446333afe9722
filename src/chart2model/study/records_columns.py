"""The columns that join a study's features, and what each is to the models."""

from typing import Any

import polars as pl

from chart2model.errors import DataError, StudyError, counted, suggestion
from chart2model.features.cohort_table import KEYS, Listed, read_listed
from chart2model.features.definitions import CATEGORIES, Feature
from chart2model.features.feature_set import FeatureSet
from chart2model.features.for_model import listed_columns
from chart2model.features.outcomes import STATUS, TIME, refuse_short_follow_up
from chart2model.study.file import Study
from chart2model.study.records_file import RecordsStudy, models_in
from chart2model.study.review_labels import Reviewed
from chart2model.tables.table import Table

SAMPLE_COLUMNS = ("stratum", "weight")  # as a sample for chart review has them


def other_columns(
    study: RecordsStudy,
    asked: Study,
    built: FeatureSet,
    listed: Listed | None,
    remarks: list[str],
    reviewed: Reviewed | None,
) -> list[pl.Series]:
    """The outcome, the design, and whatever else the study names that comes with the cohort's table."""
    data, outcome = study.rest["data"], study.rest["outcome"]
    path = study.path(study.files.labels)
    labels = read_listed(path, study.settings.read_settings, study.files.columns, dated=False) if path else None
    sources = [each.table for each in (labels, listed) if each]
    if not {*SAMPLE_COLUMNS} & {*data, *built.columns.columns} and any(
        all(map(t.has, SAMPLE_COLUMNS)) for t in sources
    ):
        data |= {name: name for name in SAMPLE_COLUMNS}
        remarks.append('The columns "stratum" and "weight" were used as the design of the sample.')
    found: dict[str, pl.Series] = {}
    if study.definitions.outcome:
        refuse_short_follow_up(built.rows, study.definitions.outcome)
        found = {name: built.rows[name] for name in (STATUS, TIME) if name in built.rows.columns}
    roles = [outcome.get("column"), outcome.get("time"), *map(data.get, (*SAMPLE_COLUMNS, "site", "id", "date"))]
    if clash := next((name for name in roles[:4] if name in built.columns.columns), None):
        raise StudyError(f'"{clash}" is both a feature, and the outcome or part of the design. Rename the feature.')
    named = [
        *roles,
        *data.get("predictors", ()),
        *(name for each in asked.model for name in (*(each.predictors or ()), *each.also_reads)),
        *asked.evaluation.columns,
    ]
    wanted = [name for name in dict.fromkeys(named) if name and name not in (*KEYS, *found, *built.columns.columns)]
    found |= {column.name: column for column in listed_columns(built, listed, wanted)}
    if labels:
        found |= _joined_labels(labels, built.rows, [name for name in wanted if labels.table.has(name)], remarks)
    if (
        "site" in (data.get("site"), *asked.evaluation.columns)
        and "site" not in built.columns.columns
        and "site" not in found
    ):
        found["site"] = built.rows["site"]
    if reviewed:
        found |= reviewed.columns(built, found, remarks)
    if outcome["column"] not in found:
        raise StudyError(
            f'The outcome "{outcome["column"]}" is a column of neither cohort.table nor outcome.labels.'
            f"{suggestion(outcome['column'], [name for table in sources for name in table.names])}"
        )
    return list(found.values())


def _joined_labels(labels: Listed, rows: pl.DataFrame, names: list[str], remarks: list[str]) -> dict[str, pl.Series]:
    keys, source = labels.keys.columns, labels.table.source
    place = rows.select(keys).join(labels.keys.with_row_index("place"), on=keys, how="left", maintain_order="left")[
        "place"
    ]
    if not place.count():
        raise DataError(f"No row of {source} has the {' and '.join(keys)} of a row of the cohort.")
    if place.count() > place.drop_nulls().n_unique():
        raise DataError(f"Some patients are in the cohort more than once. Give {source} a column index_date.")
    if unused := labels.keys.height - place.count():
        remarks.append(f"{source} has {counted(unused, 'row')} that matched no row of the cohort.")
    return {name: labels.column(name).gather(place) for name in names}


def describe_predictors(
    document: dict[str, Any], built: FeatureSet, table: Table, for_rules: list[str], remarks: list[str]
) -> None:
    """Every feature that varies is a candidate, unless the study says otherwise."""
    data, features = document["data"], built.definitions.features
    varied = dict.fromkeys(name for name in features if table.cells[name].drop_nulls().n_unique() > 1)
    if "predictors" not in data:
        data["predictors"] = [name for name in varied if name not in for_rules]
        if flat := [name for name in features if name not in varied and name not in for_rules]:
            listed = ", ".join(flat[:10]) + (f" and {len(flat) - 10} more" if len(flat) > 10 else "")
            remarks.append(f"These features do not vary among the rows analysed, and are not candidates: {listed}.")
        if not (data["predictors"] or built.sparse.names or for_rules):
            raise DataError("No feature varies among the rows with an outcome. Check their codes, terms and windows.")
        data["predictors"] += [
            f"{name}:*"
            for name in built.definitions.frequent
            if any(n.startswith(f"{name}:") for n in built.sparse.names)
        ]
    models = [model for model in models_in(document) if isinstance(model, dict)]
    own = [name for model in models for name in model.get("predictors", ()) if name not in data["predictors"]]
    for model in models if own else ():
        model.setdefault("predictors", list(data["predictors"]))
    data["predictors"] = list(dict.fromkeys([*data["predictors"], *own]))
    # A count that happens to be 0 or 1 here may be 2 at the next site, so it must not become a category.
    numbers = [n for n, f in features.items() if f.standard not in CATEGORIES and not (f.is_yes_or_no and n in varied)]
    declared = [*data.get("categorical", ()), *data.get("levels", ())]
    needs = {
        "notes": [name for name, f in features.items() if f.uses_notes or f.standard in ("notes", "note_words")],
        "labs": [name for name, f in features.items() if f.codes and f.uses_values],
    }
    data |= {
        "id": data.get("id", "patient_id"),
        "date": data.get("date", "index_date"),
        "numeric": [*data.get("numeric", ()), *(name for name in numbers if name not in declared)],
        "labels": {name: label for name, f in features.items() if (label := _label(name, f))} | data.get("labels", {}),
        "units": {n: f.unit for n, f in features.items() if f.unit and not f.per and not f.log and not f.has_threshold}
        | {name: "years" for name, f in features.items() if f.standard == "age" and not f.log}
        | data.get("units", {}),
        "sources": {need: names for need, names in needs.items() if names} | data.get("sources", {}),
        "automatic": [*data.get("automatic", ()), *(name for name, f in features.items() if ":" in name)],
    }


def _label(name: str, feature: Feature) -> str | None:
    return feature.label or (name.replace("_", " ").capitalize() if name == feature.standard else None)
