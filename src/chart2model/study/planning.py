"""Stage 1: a study's fitness for purpose, before or after its data exist."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import Field

from chart2model.features.feature_set import FeatureSet
from chart2model.features.resolve import with_files_read, with_hierarchy
from chart2model.planning.evidence import Evidence
from chart2model.planning.fitness import Plan
from chart2model.planning.parameters import matching, parameters_of
from chart2model.planning.settings import PlanSection
from chart2model.planning.survey import survey
from chart2model.records.opening import is_url
from chart2model.records.section import OneOrMore, Section
from chart2model.review.settings import ReviewSection
from chart2model.study.file import parse_recipe
from chart2model.study.records_features import inputs_of
from chart2model.study.records_file import (
    StudySource,
    load_records_study,
    models_in,
    names_records,
    read_document,
    source_and_folder,
)
from chart2model.study.review_file import ReviewStudy
from chart2model.tables.files import refuse_to_overwrite
from chart2model.tables.labels import read_labels
from chart2model.tables.numbers import holds_numbers
from chart2model.tables.read import read_table
from chart2model.tables.settings import ReadSettings
from chart2model.tables.table import Table

ROLES, UNFITTED = ("id", "weight", "stratum", "site", "date"), ("rule", "phenorm")


class _Named(Section):
    """What `[data]` says about the predictors."""

    predictors: OneOrMore[str] = Field(default_factory=list)
    categorical: OneOrMore[str] = Field(default_factory=list)
    levels: dict[str, Any] = Field(default_factory=dict)


def plan_study(study: StudySource, out: str | Path | None = None) -> Plan:
    """Says go, no-go or revise and, given `out`, writes a page that shows why. Labels are never read."""
    document, (source, folder) = read_document(study), source_and_folder(study)
    settings = PlanSection.parse(document.get("plan", {}), source, "plan")
    review = ReviewSection.parse(document.get("review", {}), source, "review")
    data: dict[str, Any] = document["data"] if isinstance(document.get("data"), dict) else {}
    evidence, candidates, remarks, inputs = None, settings.candidates, [], list[object]([study])
    columns, features = None, list[str]()
    if "table" in data and not names_records(document):
        inputs.append(path := folder / Path(str(data["table"])).expanduser())
        if path.exists():
            columns = read_table(path, ReadSettings(sheet=data.get("sheet")))
            candidates = len(columns)
    elif not names_records(document):
        features = list(load_records_study(study).definitions.features)
    else:
        loaded = ReviewStudy.load(study)
        inputs, features = inputs_of(loaded.loaded, study), list(loaded.loaded.definitions.features)
        if absent := _what_is_absent(loaded):
            remarks.append(f"The records were not consulted: {absent}.")
        else:
            definitions = with_files_read(loaded.loaded.definitions.changed(outcome=None), loaded.loaded.folder)
            built = loaded.build(definitions, loaded.listed)
            evidence, features = _evidence(loaded, built), built.names
            candidates = evidence.candidates
            columns = Table(
                source, built.columns.columns, built.columns, pl.int_range(len(built), eager=True), ReadSettings()
            )
    parameters = settings.parameters or _parameters(document, source, features, columns)
    if parameters and not settings.parameters and columns is None:
        remarks.append("With no data, a category or a pattern counts as one parameter. Set plan.parameters if more.")
    title = str(document.get("title") or "A phenotyping study")
    plan = Plan(title, settings, evidence, candidates, parameters, review.double + review.check, remarks)
    if out is not None:
        from chart2model.report.planning import write_plan

        refuse_to_overwrite(Path(out), *inputs)
        write_plan(plan, Path(out))
    return plan


def _parameters(document: dict[str, Any], source: str, features: list[str], table: Table | None) -> int:
    """Of the largest model that is fitted to labels."""
    data, outcome = (part if isinstance(part := document.get(name), dict) else {} for name in ("data", "outcome"))
    named = _Named.parse({key: data[key] for key in _Named.model_fields if key in data}, source, "data")
    roles = [part.get(key) for part, keys in ((data, ROLES), (outcome, ("column", "time"))) for key in keys]
    known = features or [name for name in (table.names if table is not None else ()) if name not in roles]
    categorical = matching([*named.categorical, *named.levels], known)

    def width(name: str) -> int:
        if table is None or not table.has(name) or (name not in categorical and holds_numbers(table, name)):
            return 1
        return max(len(read_labels(table, name).levels) - 1, 1)

    usual = "cox" if outcome.get("time") or outcome.get("horizon") else "logistic"
    models = [
        each for each in models_in(document) or [{}] if not (isinstance(each, dict) and each.get("method") in UNFITTED)
    ]
    recipes = [parse_recipe(each, usual, source) for each in models]
    counts = (
        parameters_of(each, matching(each.predictors or named.predictors, known) or features, width) for each in recipes
    )
    return max(counts, default=0)


def _what_is_absent(study: ReviewStudy) -> str | None:
    files = study.loaded.files
    if not files.records:
        return "the study names none"
    if not is_url(files.records) and not Path(study.loaded.records).exists():
        return f"there is nothing at {files.records} yet"
    return None if study.loaded.definitions.cohort.entry or study.loaded.cohort_table else "the study has no [cohort]"


def _evidence(study: ReviewStudy, built: FeatureSet) -> Evidence:
    if study.listed and study.listed.table.has("site"):
        sites = study.listed.table.text("site").filter(study.listed.first).gather(built.rows["order"])
        built = replace(built, rows=built.rows.with_columns(site=sites))
    catalogue = study.tailoring.catalogue(study.records.catalogue)
    rules = with_hierarchy(study.definitions, study.records.vocabulary).cohort.entry
    kinds = [catalogue.kinds_of(rule.codes, rule.except_codes)["kind"] for rule in rules if rule.codes]
    entry = pl.concat([catalogue.kinds["kind"].clear(), *kinds])
    systems = frozenset(catalogue.codings.filter(pl.col("kind").is_in(entry.implode()))["system"])
    from_notes = sum(each.uses_notes for each in study.definitions.features.values())
    return Evidence(survey(built, catalogue, entry), from_notes, len(built.names), systems)
