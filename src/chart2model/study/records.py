"""Turns a study of records into a study of one table, and keeps what its model needs to go back to records."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from chart2model.errors import StudyError
from chart2model.features.cohort import Step
from chart2model.features.cohort_table import KEYS
from chart2model.features.definitions import VALUE_SUMMARIES, Feature
from chart2model.features.engines import Engine, Progress
from chart2model.features.feature_set import FeatureSet
from chart2model.features.for_model import as_table
from chart2model.features.outcomes import DIED_FIRST, STATUS, TIME
from chart2model.models.column import SparseBlock
from chart2model.records.source import RecordSettings
from chart2model.report.records import RecordsFindings, outcome_name, shareable_steps
from chart2model.study.file import parse_study
from chart2model.study.records_columns import describe_predictors, other_columns
from chart2model.study.records_features import features_of, inputs_of
from chart2model.study.records_file import StudySource, load_records_study, models_by_method
from chart2model.study.records_rules import with_rule_features
from chart2model.study.review_labels import Reviewed
from chart2model.tables.table import Table

NO_LABELS = "label"  # the outcome of a study that has none yet
FEWEST_TO_TELL = 10  # rows, before a model says how usual a feature is


@dataclass(frozen=True)
class Prepared:
    document: dict[str, Any]
    table: Table
    block: SparseBlock | None
    built: FeatureSet
    findings: RecordsFindings
    settings: RecordSettings
    inputs: list[object]

    def saved(self, names: Sequence[str]) -> dict[str, Any]:
        """The definitions of a model's predictors, its cohort and its outcome, for `model.json`."""
        built, automatic = self.built, set(self.built.sparse.names)
        features = {name: built.definitions.features[name] for name in names if name in built.definitions.features}
        usual = {name: _usual(built.columns[name], feature) for name, feature in features.items()}
        if self.block is not None:
            rows = dict(zip(built.sparse.names, self.block.matrix.count_nonzero(axis=0), strict=True))
            features |= {name: built.sparse.feature(name) for name in names if name in automatic}
            usual |= {name: _share(int(rows[name]), len(self.table)) for name in names if name in automatic}
        layout = self.settings.model_dump(include={"names", "columns", "tables", "systems"}, exclude_defaults=True)
        return built.definitions.changed(
            features=features,
            frequent={},
            usual={name: share for name, share in usual.items() if share},
            reading=RecordSettings(**layout) if layout else None,
        ).model_dump(mode="json", exclude_defaults=True) | {"purpose": built.definitions.purpose}


def _usual(column: pl.Series, feature: Feature) -> float:
    valued = feature.summary in VALUE_SUMMARIES and feature.otherwise is None
    found = column.count() if valued or column.dtype == pl.String else int((column != (feature.otherwise or 0)).sum())
    return _share(found, len(column))


def _share(rows: int, of: int) -> float:
    return float(f"{rows / of:.1g}") if rows >= FEWEST_TO_TELL else 0


def prepare(
    study: StudySource,
    *,
    records: Any = None,
    tailoring: str | Path | None = None,
    engine: Engine = "local",
    workers: int | None = None,
    progress: Progress | None = None,
) -> Prepared:
    loaded = load_records_study(study)
    if not loaded.states_purpose:
        raise StudyError(
            f'{loaded.source}: purpose is missing. Put purpose = "prognosis" at the top if the model is to predict '
            'what follows the index date, or purpose = "phenotype" if it may use the whole record.'
        )
    if not (loaded.definitions.features or loaded.definitions.frequent):
        raise StudyError(f"{loaded.source} has no features. Add some, each headed [features.NAME].")
    loaded, for_rules = with_rule_features(replace(loaded, rest=copy.deepcopy(loaded.rest)))
    document, data, outcome = loaded.rest, loaded.rest["data"], loaded.definitions.outcome
    if outcome:
        document["outcome"].setdefault("label", outcome_name(outcome))
        document["outcome"] |= {"column": STATUS} | ({"time": TIME, "event": 1} if outcome.horizon else {})
    reviewed = Reviewed.of(study, loaded, records, tailoring)
    unlabelled = not document["outcome"] and bool(models_by_method(document, "phenorm"))
    if unlabelled:
        document["outcome"]["column"] = NO_LABELS
    asked = parse_study(
        document | {"data": {"predictors": ["*"]} | data}, loaded.source
    )  # mistakes first, and then the wait
    built, listed = features_of(loaded, records, None, tailoring, True, engine, workers, progress)
    declared, built, remarks = built, built.with_results_named(), list(built.remarks)
    others = [] if unlabelled else other_columns(loaded, asked, built, listed, remarks, reviewed)
    columns = [*built.rows.select(KEYS), *built.columns, *others]
    table = as_table(built, columns, listed, loaded.settings.read_settings)
    if outcome and (table.column(STATUS) == DIED_FIRST).any():
        document["outcome"]["competing"] = [DIED_FIRST]
    labelled = table if unlabelled else table.filter(table.text(document["outcome"]["column"]).is_not_null())
    describe_predictors(document, built, labelled if len(labelled) else table, for_rules, remarks)
    block = None
    if built.sparse.names:
        block = SparseBlock(built.sparse.names, built.sparse.matrix()[built.rows["patient"].is_not_null().to_numpy()])
    steps = list(built.attrition)
    if (stratum := data.get("stratum")) and table.has(stratum) and table.text(stratum).has_nulls():
        steps.append(Step.of("In the sample", table.filter(table.text(stratum).is_not_null()).cells, "patient_id"))
    steps.append(Step.of("With a known outcome", labelled.cells, "patient_id"))
    findings = RecordsFindings(
        built.records.headline,
        built.records.account.shareable(),
        declared.definitions,
        shareable_steps(steps),
        remarks,
        len(declared.sparse.names),
    )
    return Prepared(document, table, block, built, findings, loaded.settings, [tailoring, *inputs_of(loaded, study)])
