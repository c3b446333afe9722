"""Draws charts from the candidates, and makes the tasks that they need."""

import math

import numpy as np
import polars as pl

from chart2model.errors import DataError, StudyError, counted
from chart2model.fitting.arrays import Ints
from chart2model.review.allocation import Strata, allocate, next_wave
from chart2model.review.form import CASE, NOT_A_CASE
from chart2model.review.frame import read_candidates
from chart2model.review.gold import with_labels
from chart2model.review.settings import ReviewSection
from chart2model.review.store import COMMAND_LINE, Store

EVALUATED = pl.col("purpose").eq_missing("evaluation")
# A patient whose record taught the reviewers, or shaped a feature, gives no chart to the evaluation.
FREE = pl.col("chart").is_null() & ~pl.col("purpose").is_in(["practice", "design"]).any().over("patient_id")


def set_aside(store: Store, listed: pl.DataFrame, source: str) -> None:
    """Keeps these patients out of the evaluation for good, even if their charts were drawn already."""
    rows = read_candidates(store).filter(pl.col("patient_id").is_in(listed["patient_id"].implode()))
    if unknown := listed["patient_id"].n_unique() - rows["patient_id"].n_unique():
        raise DataError(f"{source} has {counted(unknown, 'patient')} not in the cohort. Leading zeros count in ids.")
    drawn, fresh = rows.filter(EVALUATED).select("chart").rows(), rows.filter(pl.col("chart").is_null())
    store.many("UPDATE charts SET purpose = 'design' WHERE id = ?", drawn)
    store.many("INSERT INTO charts (candidate, purpose, wave) VALUES (?, 'design', 0)", fresh[["candidate"]].rows())
    store.audit(COMMAND_LINE, "set aside", charts=len(drawn) + fresh.height)


def draw_practice(store: Store, count: int, random: np.random.Generator) -> None:
    """From each stratum in turn, so that reviewers meet every kind of chart."""
    rows = read_candidates(store).filter(
        pl.col("chart").is_null().all().over("patient_id"), "present", ~pl.col("outside")
    )
    # From the far end, and never a stratum's last few, which the evaluation needs.
    rows = (
        rows.filter(pl.int_range(pl.len()).over("stratum") >= 2)
        .reverse()
        .unique("patient_id", keep="first", maintain_order=True)
    )
    if count > rows.height:
        raise StudyError(f"Only {rows.height:,} patients are left for practice. Ask for no more than that.")
    chosen = rows.sort(pl.int_range(pl.len()).over("stratum"), maintain_order=True)["candidate"].head(count)
    _add_tasks(store, [(chart, "key") for chart in _add_charts(store, chosen.to_numpy(), "practice", 0, random)])
    store.audit(COMMAND_LINE, "draw practice", charts=count)


def draw_wave(store: Store, settings: ReviewSection, charts: int, outside: int, random: np.random.Generator) -> None:
    rows = with_labels(store, read_candidates(store)).with_columns(free=FREE).filter("present")
    wave = 1 + (store.value("SELECT max(wave) FROM charts") or 0)
    chosen = [
        _choose(store, rows.filter(pl.col("outside") == beyond), count, settings, beyond)
        for beyond, count in ((False, charts), (True, outside))
        if count
    ]
    numbers = _add_charts(store, np.concatenate(chosen), "evaluation", wave, random)
    tasks = [(chart, "first") for chart in numbers]
    total = store.value("SELECT count(*) FROM charts WHERE wave > 0")
    for kind, share in (("second", settings.double), ("check", settings.check)):
        owed = math.ceil(round(share * total, 6)) - store.value("SELECT count(*) FROM tasks WHERE kind = ?", kind)
        tasks += [(chart, kind) for chart in random.permutation(numbers)[: max(owed, 0)].tolist()]
    _add_tasks(store, tasks)
    store.audit(COMMAND_LINE, "draw wave", wave=wave, charts=charts, outside=outside, aim=settings.aim)


def _choose(store: Store, rows: pl.DataFrame, count: int, settings: ReviewSection, outside: bool) -> Ints:
    table = rows.group_by("stratum").agg(
        size=pl.len(),
        flagged=pl.col("flagged").mean(),
        drawn=EVALUATED.sum(),
        labelled=(EVALUATED & pl.col("label").is_in([CASE, NOT_A_CASE])).sum(),
        cases=(EVALUATED & (pl.col("label") == CASE)).sum(),
        room=pl.col("free").sum(),
    )
    table = table.sort("stratum")
    position = {row["id"]: row["position"] for row in store.rows("SELECT id, position FROM strata")}
    size, drawn, labelled, cases, room = (
        table[name].cast(pl.Int64).to_numpy() for name in ("size", "drawn", "labelled", "cases", "room")
    )
    flagged = table["flagged"].fill_null(0).to_numpy() if table["flagged"].count() else None
    strata = Strata(size, np.array([position[each] for each in table["stratum"]]), flagged, drawn, labelled, cases)
    if outside or store.setting("design") == "random":
        wave = allocate(strata, size / size.sum(), count, room)
    else:
        wave = next_wave(strata, count, settings.aim, settings.prevalence, settings.balance, room)
    wanted = pl.col("stratum").replace_strict(table["stratum"], pl.Series(wave))
    return rows.filter("free").filter(pl.int_range(pl.len()).over("stratum") < wanted)["candidate"].to_numpy()


def _add_charts(store: Store, candidates: Ints, purpose: str, wave: int, random: np.random.Generator) -> list[int]:
    sql = "INSERT INTO charts (candidate, purpose, wave) VALUES (?, ?, ?) RETURNING id"
    return [store.value(sql, candidate, purpose, wave) for candidate in random.permutation(candidates).tolist()]


def _add_tasks(store: Store, tasks: list[tuple[int, str]]) -> None:
    """By chart, so that a task's number does not give a second review away."""
    store.many("INSERT INTO tasks (chart, kind) VALUES (?, ?)", sorted(tasks))
