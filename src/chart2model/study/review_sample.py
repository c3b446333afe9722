"""Stage 2: draws a wave of charts for review."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import polars as pl

from chart2model.errors import StudyError, counted
from chart2model.features.cohort_table import Listed, read_listed
from chart2model.records.cache import digest
from chart2model.review import frame, waves
from chart2model.review.gold import GoldStandard
from chart2model.review.settings import ReviewSection
from chart2model.review.store import NoStore, Store
from chart2model.study.records_features import inputs_of
from chart2model.study.records_file import StudySource
from chart2model.study.review_candidates import outside_cohort, plain_cohort, scored_cohort
from chart2model.study.review_copies import refresh
from chart2model.study.review_file import ReviewStudy
from chart2model.tables.files import check_writable, refuse_to_overwrite
from chart2model.tables.read import Data, read_table
from chart2model.tables.table import fold
from chart2model.tables.write import check_format, write_table

STRATA_KEYS = {"design", "score", "flagged", "strata"}


@dataclass(frozen=True)
class Sample:
    # Of every wave so far, since each changes the weights of those before it. A notebook must not print its patients.
    charts: pl.DataFrame = field(repr=False)
    strata: pl.DataFrame
    remarks: list[str]


def sample_charts(
    study: StudySource,
    charts: int,
    out: str | Path | None = None,
    *,
    practice: int = 0,
    outside: int = 0,
    set_aside: "Data | None" = None,
    seed: int | None = None,
) -> Sample:
    """Adds `charts` to the study's sample, and `outside` more from beyond its entry rule.

    The `practice` charts, and the patients in `set_aside`, never enter the evaluation. A call that fails, or is
    killed, draws nothing.
    """
    loaded = ReviewStudy.load(study)
    if min(charts, practice, outside) < 0:
        raise StudyError("A number of charts cannot be negative.")
    if out is not None:
        check_format(Path(out))
        check_writable(Path(out).parent)
        refuse_to_overwrite(Path(out), set_aside, *inputs_of(loaded.loaded, study), *loaded.records.files)
    aside = None if set_aside is None else _patients_in(set_aside, loaded)
    loaded.with_conditions([each.suggest for each in loaded.settings.criteria.values() if each.suggest], "criteria")
    # The long work comes before the transaction, which keeps a running server from saving answers.
    design = None if _has_earlier_waves(loaded, bool(charts or practice or aside)) else _design(loaded.settings)
    cohort = scored_cohort(loaded, design) if design else (plain_cohort(loaded), [], [])
    beyond = outside_cohort(loaded, cohort[0]) if outside else None
    entropy = _seed(loaded, seed)
    with Store(loaded.store, create=True) as store, store.writing():
        random = np.random.default_rng([entropy, store.value("SELECT count(*) FROM charts")])
        if design and not _has_waves(store):
            remarks = _make_strata(loaded.settings, store, design, *cohort, charts, random)
        else:
            remarks = _keep_strata(loaded.settings, store, cohort[0], random)
        if beyond is not None:
            unseen = beyond.join(frame.read_candidates(store), on="patient_id", how="anti")
            frame.add_stratum(store, unseen, "outside the entry rule", True, random)
        if aside:
            waves.set_aside(store, aside.keys, aside.table.source)
        if practice:
            waves.draw_practice(store, practice, random)
        if charts or outside:
            waves.draw_wave(store, loaded.settings, charts, outside, random)
        refresh(loaded, store)
        gold = GoldStandard.of(store)
        if out is not None:
            write_table(gold.sample(), Path(out))
    planned = loaded.settings.charts
    if planned and (total := gold.charts.filter(~pl.col("outside")).height) > planned:
        remarks.append(
            f"{total:,} charts are drawn, and {planned:,} were planned. Intervals hold only if the decision to go on "
            "did not depend on how the results looked."
        )
    return Sample(gold.sample(), gold.strata, remarks)


def _patients_in(data: "Data", study: ReviewStudy) -> Listed:
    """A patient is set aside whole, so dates are not read."""
    settings = study.loaded.settings.read_settings
    table = read_table(data, settings, ["patient_id"])
    undated = replace(table, names=["" if fold(name) == "index_date" else name for name in table.names])
    return read_listed(undated, settings, {}, dated=False)


def _seed(study: ReviewStudy, given: int | None) -> int:
    validation = study.loaded.rest.get("validation")
    seed = given if given is not None else validation.get("seed", 1) if isinstance(validation, dict) else 1
    if not isinstance(seed, int) or seed < 0:
        raise StudyError("The seed must be a whole number, 0 or more.")
    return seed


def _has_earlier_waves(study: ReviewStudy, may_be_new: bool) -> bool:
    try:
        with Store(study.store) as store:
            refresh(study, store)
            return _has_waves(store)
    except NoStore:
        if may_be_new:
            return False
        raise


def _has_waves(store: Store) -> bool:
    return bool(store.value("SELECT 1 FROM charts WHERE wave > 0"))


def _design(settings: ReviewSection) -> str:
    if settings.design == "stratified" and not settings.strata:
        raise StudyError('A stratified design needs groups, as in strata = ["site"] under [review].')
    return settings.design or ("stratified" if settings.strata and not settings.score else "score")


def _make_strata(
    settings: ReviewSection,
    store: Store,
    design: str,
    cohort: pl.DataFrame,
    groups: list[pl.Series],
    scores: list[str],
    charts: int,
    random: np.random.Generator,
) -> list[str]:
    total = settings.charts or charts or cohort.height
    frame.replace_candidates(
        store, frame.stratified(cohort, groups, settings.prevalence, total, charts or total), random
    )
    store.set("design", design)
    store.set("strata from", digest(settings.model_dump(include=STRATA_KEYS)))
    listed = ", ".join(scores[:8]) + (f" and {len(scores) - 8} more" if len(scores) > 8 else "")
    return [f"Candidates were ranked, without labels, by {listed}."] if scores else []


def _keep_strata(settings: ReviewSection, store: Store, cohort: pl.DataFrame, random: np.random.Generator) -> list[str]:
    remarks = []
    if store.setting("strata from") != digest(settings.model_dump(include=STRATA_KEYS)):
        remarks.append("The first wave fixed the strata, so the change to their keys under [review] has no effect.")
    if (late := frame.follow_cohort(store, cohort)).height:
        frame.add_stratum(store, late, "joined later", False, random)
        remarks.append(f"The cohort has gained {counted(late.height, 'row')}. They form a stratum of their own.")
    return remarks
