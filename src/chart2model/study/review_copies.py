"""Brings a review's store up to date with the study file and the records."""

from typing import Any

import polars as pl

from chart2model.features.cohort_table import locate, read_listed
from chart2model.features.conditions import parse_condition
from chart2model.features.definitions import CohortRule
from chart2model.records.cache import digest
from chart2model.review.changes import adopt_form
from chart2model.review.copies import Copier
from chart2model.review.frame import KEYS, read_charts
from chart2model.review.store import COMMAND_LINE, Store
from chart2model.study.review_file import ReviewStudy, holds
from chart2model.tables.settings import ReadSettings


def refresh(study: ReviewStudy, store: Store) -> None:
    """Copies the new charts, and all of them again if anything that shapes a copy has changed."""
    settings, records = study.settings, study.records
    shaping = settings.model_dump(include={"criteria", "window", "terms"})
    state = digest(records.folder, shaping, study.definitions.model_dump(), study.tailoring.model_dump())
    versions = {
        row["id"]: row["version"] for row in store.rows("SELECT id, version FROM charts WHERE purpose != 'design'")
    }
    is_stale = store.setting("copied from") != state
    wanted = [chart for chart, version in versions.items() if version is None or is_stale]
    if wanted:
        charts = read_charts(store).filter(pl.col("chart").is_in(wanted)).select("chart", *KEYS)
        _copy(study, store, charts, versions)
    with store.writing():
        store.set("copied from", state)
        store.set("title", study.title)
        adopt_form(store, settings.form)


def _copy(study: ReviewStudy, store: Store, charts: pl.DataFrame, versions: dict[int, str | None]) -> None:
    listed = read_listed(charts.select(KEYS), ReadSettings(), {})
    found = locate(listed, study.records)[0].select("order", "patient")
    charts = charts.with_row_index("order").join(found, on="order", how="left", maintain_order="left")
    criteria = {name: each.suggest for name, each in study.settings.criteria.items() if each.suggest}
    suggestions: dict[int, dict[str, Any]] = {chart: {} for chart in charts["chart"]}
    if criteria:
        definitions, conditions = study.with_conditions(list(criteria.values()), "criteria")
        names = {parse_condition(each).name for each in (*conditions, *criteria.values())}
        features = {name: each for name, each in definitions.features.items() if name in names}
        columns = study.build(definitions.changed(features=features, cohort=CohortRule()), listed).columns
        for (item, written), condition in zip(criteria.items(), conditions, strict=True):
            name = parse_condition(written).name
            met = holds(condition, columns[parse_condition(condition).name])
            for chart, yes, value in zip(charts["chart"], met, columns[name], strict=True):
                suggestions[chart][item] = _suggestion(
                    features[name].label or name.replace("_", " "), yes, value, features[name].is_yes_or_no
                )
    dated = charts.with_columns(pl.col("index_date").str.to_date())
    for batch in _copier(study).copies(dated, suggestions):
        with store.writing():
            for chart, version, document in batch:
                store.rows("INSERT OR REPLACE INTO copies VALUES (?, ?)", chart, document)
                store.rows("UPDATE charts SET version = ? WHERE id = ?", version, chart)
                if versions[chart] not in (None, version):
                    store.audit(COMMAND_LINE, "records changed", chart, was=versions[chart], now=version)


def _suggestion(name: str, met: bool | None, value: Any, yes_or_no: bool) -> dict[str, str | None]:
    if value is None or yes_or_no:
        shown = "found" if value else "not found"
    else:
        shown = value if isinstance(value, str) else f"{value:,.6g}" if abs(value) >= 100 else f"{value:.3g}"
    return {"choice": None if met is None else "yes" if met else "no", "fact": f"{name}: {shown}"}


def _copier(study: ReviewStudy) -> Copier:
    local, settings = study.tailoring.definitions(study.definitions), study.settings
    terms = [*settings.terms, *(term for each in settings.criteria.values() for term in each.terms)]
    terms += [term for each in (*local.selections().values(), *settings.outside) for term in each.terms]
    coded = {name.replace("_", " "): each for name, each in local.features.items() if each.codes}
    return Copier(study.records, study.tailoring, settings.window, terms, coded)
