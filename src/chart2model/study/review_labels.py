"""Carries a review's labels, strata and weights into `run`."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from chart2model.errors import DataError, counted
from chart2model.features.feature_set import FeatureSet
from chart2model.review.changes import refuse_outdated
from chart2model.review.form import CASE, NOT_A_CASE
from chart2model.review.frame import KEYS, among, newcomers, read_candidates, text_keys, within
from chart2model.review.gold import GoldStandard, with_labels
from chart2model.review.store import NoStore, Store
from chart2model.study.records_file import RecordsStudy, StudySource
from chart2model.study.review_candidates import cohort_keys
from chart2model.study.review_copies import refresh
from chart2model.study.review_file import ReviewStudy
from chart2model.tables.labels import TRUTH, label_key
from chart2model.tables.table import Table

NO_LABEL = "not in the study’s table"


@dataclass(frozen=True)
class Reviewed:
    study: ReviewStudy
    document: dict[str, Any]
    names_its_design: bool

    @classmethod
    def of(
        cls, study: StudySource, loaded: RecordsStudy, records: Any, tailoring: str | Path | None
    ) -> "Reviewed | None":
        """None unless charts have been drawn for this study. The outcome then needs no name."""
        own = ReviewStudy.load(study, records, tailoring)
        if loaded.definitions.outcome or not (own.settings.store or _is_drawn(own.store_path)):
            return None
        loaded.rest["outcome"].setdefault("column", "case")
        return cls(own, loaded.rest, "weight" in loaded.rest["data"])

    def columns(self, built: FeatureSet, found: dict[str, pl.Series], remarks: list[str]) -> dict[str, pl.Series]:
        """The outcome and the design for each row. Labels in `found`, from the study's own files, come first."""
        name, data = self.document["outcome"]["column"], self.document["data"]
        if self.study.loaded.files.labels and name not in found:
            return {}  # a mistyped column, which is reported as such
        rows = text_keys(built.rows.select(KEYS))
        with Store(self.study.store) as store:
            if name in found:
                outcome, gold = self._own_labels(store, built, found[name], remarks)
                if gold is None:
                    return {name: outcome}
            else:
                candidates = with_labels(store, _candidates(store, built))
                refresh(self.study, store)
                refuse_outdated(store)
                here = among(candidates, rows) | candidates["outside"]
                gold = GoldStandard(candidates.with_columns(pl.when(here).then("label").otherwise(pl.lit(NO_LABEL))))
        gold.refuse_gaps()
        design = rows.join(gold.charts.filter(~pl.col("outside")), on=KEYS, how="left", maintain_order="left")
        if name not in found:
            outcome = design["case"].alias(name)
        remarks.append(
            f"{'The' if name in found else 'The labels,'} strata and weights come from the chart review. "
            "Sensitivity is among candidates: those who meet the entry rule."
        )
        remarks += gold.caveats() if name not in found or _is_yes_or_no(outcome) else []
        # A patient's body weight may well be a feature.
        names = {role: f"sampling_{role}" for role in ("stratum", "weight")}
        data |= names
        stratum, weight = design["stratum_name"].alias(names["stratum"]), design["weight"].alias(names["weight"])
        return {each.name: each for each in (outcome, stratum, weight)}

    def _own_labels(
        self, store: Store, built: FeatureSet, given: pl.Series, remarks: list[str]
    ) -> tuple[pl.Series, GoldStandard | None]:
        """The labels that may be used and, if they are the sample's, the sample with them."""
        numbers = pl.int_range(len(given), eager=True)
        cells = Table("", [given.name], given.to_frame(), numbers, self.study.loaded.settings.read_settings).text(
            given.name
        )
        known = read_candidates(store)
        apart = known.filter(pl.col("purpose").is_in(["practice", "design"]))["patient_id"].implode()
        rows = text_keys(built.rows.select(*KEYS, "patient")).with_columns(cell=cells)
        rows = rows.join(
            known.filter(~pl.col("outside")).select(*KEYS, "purpose"), on=KEYS, how="left", maintain_order="left"
        )
        sampled, free = pl.col("purpose").eq_missing("evaluation"), ~pl.col("patient_id").is_in(apart)
        eligible = rows.filter(sampled | free, pl.col("patient").is_not_null())
        labelled = eligible.drop_nulls("cell")
        if kept_out := rows.filter(~(sampled | free))["cell"].count():
            remarks.append(f"{counted(kept_out, 'label')} left out: the charts were used for practice or design.")
        if store.value("SELECT 1 FROM tasks WHERE label IS NOT NULL AND kind = 'first'"):
            remarks.append("The study names labels of its own, so the answers in its chart review were not used.")
        in_sample, everyone = labelled.filter(sampled).height, labelled.height == eligible.height
        everyone &= in_sample < labelled.height
        if self.names_its_design or everyone or in_sample <= labelled.height / 2:
            if not (self.names_its_design or everyone):
                remarks.append(
                    "The labelled charts are not those that were sampled, so the sample’s weights were not used."
                )
            return _only(given, rows.select(sampled | free).to_series()), None
        if extra := labelled.filter(~sampled).height:
            remarks.append(f"{counted(extra, 'label')} left out: the charts were not sampled, and have no weight.")
        verdicts = {
            cell: CASE if TRUTH.get(label_key(cell)) == "1" else NOT_A_CASE for cell in labelled["cell"].unique()
        }
        labels = labelled.select(*KEYS, label=pl.col("cell").replace_strict(verdicts))
        joined = (
            _candidates(store, built)
            .join(labels, on=KEYS, how="left")
            .with_columns(pl.col("label").fill_null(NO_LABEL))
        )
        return _only(given, rows.select(sampled).to_series()), GoldStandard(joined)


def _is_drawn(path: Path | None) -> bool:
    with suppress(NoStore):
        if path:
            with Store(path):
                return True
    return False


def _candidates(store: Store, built: FeatureSet) -> pl.DataFrame:
    known, cohort = read_candidates(store), cohort_keys(built)
    if late := newcomers(known, cohort).height:
        raise DataError(
            f"The cohort has gained {counted(late, 'row')} since the charts were drawn, and no chart stands for "
            "them. Put the cohort back as it was, or draw another wave with: chart2model review sample"
        )
    return within(known, cohort)


def _only(column: pl.Series, kept: pl.Series) -> pl.Series:
    return pl.select(pl.when(kept).then(column).alias(column.name)).to_series()


def _is_yes_or_no(column: pl.Series) -> bool:
    return sum(label_key(cell) in TRUTH for cell in column.drop_nulls().cast(pl.String).unique()) >= 2
