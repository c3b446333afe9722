"""Stage 1: a study's fitness for purpose, before or after its data exist."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from chart2model.features.resolve import with_files_read, with_hierarchy
from chart2model.planning.evidence import Evidence
from chart2model.planning.fitness import Plan
from chart2model.planning.settings import PlanSection
from chart2model.planning.survey import survey
from chart2model.records.opening import is_url
from chart2model.review.settings import ReviewSection
from chart2model.study.records_features import inputs_of
from chart2model.study.records_file import load_records_study, names_records
from chart2model.study.review_file import ReviewStudy, StudySource, read_document
from chart2model.tables.files import refuse_to_overwrite
from chart2model.tables.read import read_table


def plan_study(study: StudySource, out: str | Path | None = None) -> Plan:
    """Says go, no-go or revise and, given `out`, writes a page that shows why. Labels are never read."""
    document = read_document(study)
    source, folder = (Path(study).name, Path(study).parent) if isinstance(study, str | Path) else ("The study", Path())
    settings = PlanSection.parse(document.get("plan", {}), source, "plan")
    review = ReviewSection.parse(document.get("review", {}), source, "review")
    data: dict[str, Any] = document["data"] if isinstance(document.get("data"), dict) else {}
    evidence, candidates, remarks, inputs = None, settings.candidates, [], list[object]([study])
    features = len(data.get("predictors", ()))
    if "table" in data and not names_records(document):
        inputs.append(table := folder / Path(str(data["table"])).expanduser())
        candidates = len(read_table(table)) if table.exists() else candidates
    elif not names_records(document):
        load_records_study(study)  # for a mistyped key
    else:
        loaded = ReviewStudy.load(study)
        inputs, features = inputs_of(loaded.loaded, study), features or len(loaded.loaded.definitions.features)
        if absent := _what_is_absent(loaded):
            remarks.append(f"The records were not consulted: {absent}.")
        else:
            evidence = _evidence(loaded)
            candidates, features = evidence.candidates, len(data.get("predictors", ())) or evidence.features
    models = document.get("model", [])
    methods = {
        each.get("method") for each in (models if isinstance(models, list) else [models]) if isinstance(each, dict)
    }
    parameters = settings.parameters or (0 if methods and methods <= {"rule", "phenorm"} else features)
    if parameters and not settings.parameters:
        remarks.append(
            "Each predictor is counted as one parameter. Set plan.parameters to allow for splines and categories."
        )
    title = str(document.get("title") or "A phenotyping study")
    plan = Plan(title, settings, evidence, candidates, parameters, review.double + review.check, remarks)
    if out is not None:
        from chart2model.report.planning import write_plan

        refuse_to_overwrite(Path(out), *inputs)
        write_plan(plan, Path(out))
    return plan


def _what_is_absent(study: ReviewStudy) -> str | None:
    files = study.loaded.files
    if not files.records:
        return "the study names none"
    if not is_url(files.records) and not Path(study.loaded.records).exists():
        return f"there is nothing at {files.records} yet"
    return None if study.loaded.definitions.cohort.entry or files.table or files.labels else "the study has no [cohort]"


def _evidence(study: ReviewStudy) -> Evidence:
    built = study.build(
        with_files_read(study.loaded.definitions.changed(outcome=None), study.loaded.folder), study.listed
    )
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
