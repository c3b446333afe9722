"""Who enters the cohort, and on which day."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from chart2model.features.definitions import CohortRule, Criterion
from chart2model.features.episodes import supplies
from chart2model.features.evidence import Evidence
from chart2model.features.job import Job
from chart2model.features.selections import FOREVER
from chart2model.features.standard import age
from chart2model.features.windowed import tally
from chart2model.features.windows import INDEX, Timeline, day
from chart2model.records.frames import Shard


class Step(NamedTuple):
    """A line of the attrition table: what is left after a step."""

    step: str
    rows: int
    patients: int

    @classmethod
    def of(cls, step: str, rows: pl.DataFrame, patient: str = "patient") -> "Step":
        return cls(step, rows.height, rows[patient].n_unique())


def cohort_rows(job: Job, shard: Shard, given: pl.DataFrame | None) -> tuple[pl.DataFrame, list[Step]]:
    """`row`, `patient`, `index_date`, `entry`, and for given rows their `order`."""
    rule, steps = job.definitions.cohort, []
    if given is None:
        rows = _entry_days(job, shard)
        steps.append(Step.of("Days that meet an entry rule", rows))
        for step, kept in _choice_of_days(rule):
            rows = rows.filter(kept)
            steps.append(Step.of(step, rows))
    elif rule.entry and any(feature.standard == "entry" for feature in job.definitions.features.values()):
        rows = given.join(_entry_days(job, shard), on=["patient", "index_date"], how="left", maintain_order="left")
    else:
        rows = given.with_columns(entry=pl.lit(None, pl.String))
    rows = rows.drop("fresh", strict=False)
    timeline = Timeline(job, shard, rows.with_row_index("row"))
    eligible = pl.repeat(True, rows.height, eager=True)
    for step, passed in _criteria(timeline, rule, given is not None):
        eligible &= passed.fill_null(False)
        steps.append(Step.of(step, rows.filter(eligible)))
    return rows.filter(eligible).with_row_index("row"), steps


def _entry_days(job: Job, shard: Shard) -> pl.DataFrame:
    """Sorted. A day is `fresh` if it follows the washout, and is not part of an episode that has already begun."""
    rules = {where: each for where, each in job.definitions.selections().items() if where.startswith("cohort.entry")}
    evidence, cohort = Evidence(job, shard, rules), job.definitions.cohort
    columns = ("patient", "date", "latest_date", "known_date", "end_date")
    events = pl.concat(
        supplies(evidence.certain(where).select(columns), "patient", rule.carry_over).with_columns(
            rule=number, entry=pl.lit(rule.name or f"entry {number}"), gap=rule.gap
        )
        for number, (where, rule) in enumerate(zip(rules, cohort.entry, strict=True), 1)
    )
    # A prognosis starts once the event is known, such as at discharge.
    index = pl.max_horizontal("date", "known_date") if job.is_prognosis else pl.col("date")
    lasts = pl.max_horizontal("end", day("latest_date"))
    bridged = pl.when(pl.col("end_date").is_not_null()).then(pl.col("gap") + 1).otherwise(0)
    quiet_from = (lasts + pl.max_horizontal(bridged, cohort.washout)).cum_max().shift().over("patient")
    events = events.with_columns(index_date=index).sort("patient", "start", "rule", "index_date")
    events = events.with_columns(fresh=(pl.col("start") > quiet_from).fill_null(True))
    usable = events.filter(pl.col("latest_date").is_null(), pl.col("index_date").dt.year() < 9000)
    days = usable.group_by("patient", "index_date").agg(pl.col("entry").sort_by("rule").first(), pl.any("fresh"))
    return days.sort("patient", "index_date")


def _choice_of_days(rule: CohortRule) -> Iterator[tuple[str, pl.Expr]]:
    yield f"None in the {rule.washout} days before" if rule.washout else "The start of an episode", pl.col("fresh")
    if rule.dates:
        yield _in_dates(rule)
    if rule.episodes == "first":
        yield "The patient's first", pl.col("patient").is_first_distinct()


def _in_dates(rule: CohortRule) -> tuple[str, pl.Expr]:
    assert rule.dates
    return "From {} to {}".format(*rule.dates), pl.col("index_date").is_between(*rule.dates)


def _criteria(timeline: Timeline, rule: CohortRule, rows_given: bool) -> Iterator[tuple[str, pl.Series]]:
    def check(frame: pl.DataFrame, test: pl.Expr) -> pl.Series:
        return frame.select(test).to_series()

    if rule.dates and rows_given:
        step, test = _in_dates(rule)
        yield step, check(timeline.rows, test)
    if rule.age:
        low, high = rule.age
        yield (
            f"Aged {low} {'or over' if high == FOREVER else f'to {high}'}",
            check(timeline.people, age().is_between(low, high)),
        )
    if rule.sex:
        yield rule.sex.capitalize(), timeline.people["sex"] == rule.sex
    before = rule.observed_before
    if before is None and rule.washout and timeline.job.has_periods and not rows_given:
        before = rule.washout  # a washout says nothing of time in which nobody was looking
    if before is not None:
        yield f"Observed for the {before} days before", check(timeline.observed, INDEX - pl.col("start") >= before)
    if (after := rule.observed_after) is not None:
        yield f"Observed for the {after} days after", check(timeline.rows, INDEX + after <= timeline.last_observed)
    criteria = {
        where: each for where, each in timeline.job.definitions.selections().items() if isinstance(each, Criterion)
    }
    evidence = Evidence(timeline.job, timeline.shard, criteria, timeline.rows)
    for where, criterion in criteria.items():
        met = pl.Series(tally(timeline, evidence.certain(where), criterion, "days") >= criterion.days_with)
        listed = [*criterion.codes, *criterion.terms] or [str(criterion.measurement or criterion.risk_factor)]
        name = criterion.name or ", ".join(listed[:3]) + (" and others" if len(listed) > 3 else "")
        yield (f"With {name}", met) if where.startswith("cohort.include") else (f"Without {name}", ~met)
