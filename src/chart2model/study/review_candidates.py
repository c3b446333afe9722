"""Who could be sampled, with the label-free score and the groups that make their strata."""

from collections.abc import Sequence

import polars as pl

from chart2model.errors import DataError, StudyError, suggestion
from chart2model.features.conditions import parse_condition
from chart2model.features.definitions import CATEGORIES, Feature
from chart2model.features.feature_set import FeatureSet
from chart2model.features.resolve import files_read
from chart2model.models.rule import Logic
from chart2model.review.frame import KEYS, text_keys
from chart2model.study.records_file import models_by_method
from chart2model.study.review_file import ReviewStudy, holds
from chart2model.tables.numbers import holds_numbers, read_numbers

RISING = ("count", "any", "days", "notes", "episodes", "max", "mean", "median", "sum", "first", "last")


def cohort_keys(built: FeatureSet) -> pl.DataFrame:
    return text_keys(built.rows.filter(pl.col("patient").is_not_null()).select(KEYS))


def plain_cohort(study: ReviewStudy) -> pl.DataFrame:
    return cohort_keys(study.build(study.definitions.changed(features={}), study.listed))


def outside_cohort(study: ReviewStudy, cohort: pl.DataFrame) -> pl.DataFrame:
    """Those who meet the wider rule, and the cohort's other criteria, but never enter it."""
    if not study.settings.outside:
        raise StudyError("Say where missed cases might be found: give codes or terms under [review.outside].")
    entry = [files_read(rule, study.loaded.folder) for rule in study.settings.outside]
    wider = study.definitions.changed(features={}, cohort=study.definitions.cohort.changed(entry=entry))
    found = cohort_keys(study.build(wider, None)).join(cohort, on="patient_id", how="anti")
    if found.is_empty():
        raise DataError("Everyone who meets review.outside is in the cohort already. Widen it.")
    return found


def scored_cohort(study: ReviewStudy, design: str) -> tuple[pl.DataFrame, list[pl.Series], list[str]]:
    """The rows with `flagged` and perhaps `score`, their groups, and the names that the score was made from."""
    settings, logic = study.settings, _flagging(study)
    written = [*logic.all, *logic.any, *logic.none] if logic else []
    definitions, conditions = study.with_conditions(written, "flagged")
    scores = settings.score or [name for name, each in study.definitions.features.items() if _is_evidence(each)]
    scores, groups = scores if design == "score" else [], settings.strata if design != "random" else []
    _refuse_labels(study, [*scores, *groups, *(parse_condition(each).name for each in written)])
    wanted = {*scores, *groups, *(parse_condition(each).name for each in conditions)}
    known = {name: Feature.model_validate({"standard": name}) for name in (*CATEGORIES, "year") if name in groups}
    known = {name: each for name, each in known.items() if not (study.listed and study.listed.table.has(name))}
    features = {name: each for name, each in (known | definitions.features).items() if name in wanted}
    built = study.build(definitions.changed(features=features), study.listed)

    def column(name: str, key: str) -> pl.Series:
        return _column(study, built, name, key).filter(built.rows["patient"].is_not_null())

    rows = cohort_keys(built).with_columns(flagged=pl.lit(None, pl.Boolean))
    if logic:
        met = {
            a: holds(b, column(parse_condition(b).name, "flagged")) for a, b in zip(written, conditions, strict=True)
        }
        rows = rows.with_columns(flagged=_meets(logic, met))
    if design == "score":
        numbers = [column(name, "score") for name in scores]
        if text := next((each.name for each in numbers if not each.dtype.is_numeric()), None):
            raise StudyError(f'review.score names "{text}", which holds categories. List it in review.strata.')
        ranks = [each.fill_null(-float("inf")).rank() / len(each) for each in (n.cast(pl.Float64) for n in numbers)]
        rows = rows.with_columns(score=sum(ranks, pl.zeros(rows.height, eager=True)).round(9))
    return rows, [column(name, "strata") for name in groups], scores


def _is_evidence(feature: Feature) -> bool:
    """Whether more of it can be taken to speak for a case. A wrong guess costs precision, and biases nothing."""
    return not feature.standard and feature.summary in RISING and feature.mentions in ("asserted", "current", "all")


def _flagging(study: ReviewStudy) -> Logic | None:
    """The algorithm whose PPV and sensitivity are aimed at: `review.flagged`, or else the study's first rule."""
    rules = models_by_method(study.loaded.rest, "rule")
    given = {"all": study.settings.flagged} if study.settings.flagged else next(iter(rules), None)
    try:
        return (given and Logic.model_validate({key: given[key] for key in Logic.model_fields if key in given})) or None
    except ValueError:
        raise StudyError('Write review.flagged, and each rule, as conditions such as "lipase >= 3".') from None


def _meets(logic: Logic, met: dict[str, pl.Series]) -> pl.Expr:
    """A rule that is undetermined flags nobody."""
    needed = [pl.lit(met[each]) for each in logic.all] + [~pl.lit(met[each]) for each in logic.none]
    if logic.any:
        needed.append(pl.sum_horizontal(pl.lit(met[each]) for each in logic.any) >= logic.at_least)
    return pl.all_horizontal(needed).fill_null(False)


def _refuse_labels(study: ReviewStudy, names: Sequence[str]) -> None:
    if (outcome := study.loaded.rest["outcome"].get("column")) in names:
        raise StudyError(f'"{outcome}" is the outcome. Charts are sampled by what is known without a label.')


def _column(study: ReviewStudy, built: FeatureSet, name: str, key: str) -> pl.Series:
    listed = study.listed
    if name in built.columns.columns:
        return built.columns[name]
    if listed and listed.table.has(name):
        numeric = key != "strata" and holds_numbers(listed.table, name)
        cells = (
            pl.Series(name, read_numbers(listed.table, name), nan_to_null=True) if numeric else listed.table.text(name)
        )
        return cells.alias(name).filter(listed.first).gather(built.rows["order"])
    if name == "site":
        return built.rows["site"]
    raise StudyError(
        f'{study.loaded.source}: review.{key} names "{name}", which is neither a feature nor a column of the cohort.'
        f"{suggestion(name, [*study.definitions.features, *(listed.table.names if listed else ())])}"
    )
