"""Answers the further questions, for predictions that were not fitted to their own rows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from chart2model.errors import StudyError, counted
from chart2model.fitting.arrays import Bools, Floats, Ints
from chart2model.metrics.assessment import Assessment, Topic
from chart2model.metrics.evaluation import Evaluation
from chart2model.metrics.metric import Metric
from chart2model.metrics.prediction_powered import prediction_powered
from chart2model.metrics.predictions import Predictions
from chart2model.metrics.threshold_choice import QUOTED, choose_threshold
from chart2model.metrics.thresholds import EVERYONE, FN, TP
from chart2model.models.admission import Admitted
from chart2model.models.rows import Rows
from chart2model.tables.table import Table
from chart2model.validation.topics.categories import RiskBands
from chart2model.validation.topics.decisions import (
    Decision,
    Elsewhere,
    Later,
    PartialArea,
    Unreviewed,
    shown_thresholds,
)
from chart2model.validation.topics.groups import Grouping, Sites, Subgroups, measured
from chart2model.validation.topics.monitoring import MOST_PROVIDERS, OverTime, Providers, index_dates, ratios_of
from chart2model.validation.topics.questions import Questions

FOLDS = 10
TOO_UNLIKELY = 1e-6


@dataclass(frozen=True)
class Subject:
    """`table`, `rows` and `predicted` have the same rows."""

    table: Table
    rows: Rows
    predicted: Floats
    unreviewed: Floats  # the risks of the rows that have no outcome
    unsampled: int = 0  # how many of those had no chance of review
    threshold: float | None = None  # a model's own, or the only one asked for
    seed: int = 1
    fold: Ints | None = None  # those of the cross-validation that gave the predictions
    among_candidates: bool = False
    verdicts: Floats | None = None  # a rule's own classes, which stand where no threshold is set


def unsampled_rows(whole: Table, admitted: Admitted, stratum: str | None, risk: Floats | None = None) -> Bools:
    """Marks rows that had no chance of review: none of their stratum, or of so low a risk, was reviewed."""
    kept, marked = admitted.kept, np.zeros(len(whole), bool)
    if not admitted.has_unreviewed or not admitted.rows.target.is_risk:
        return marked
    if stratum:
        grouping = Grouping.read(whole, stratum, MOST_PROVIDERS)
        marked = (np.bincount(grouping.codes, kept) == 0)[grouping.codes] & whole.text(stratum).is_not_null().to_numpy()
    if risk is not None:
        lower = risk < risk[kept].min()
        # In a stratified sample, the lowest risks are drawn only as often as their own stratum is.
        drawn = np.bincount(admitted.rows.sampling.stratum_of_patient).min()
        marked |= lower & bool((1 - lower.mean()) ** drawn < TOO_UNLIKELY)
    return marked


def answered(found: Assessment, subject: Subject, questions: Questions) -> Assessment:
    """The same assessment, with its topics."""
    rows, predicted, wald = subject.rows, subject.predicted, questions.intervals == "wald"
    topics: list[Topic] = []
    threshold, remarks = subject.threshold, list(found.remarks)
    if isinstance(found, Evaluation):
        found = replace(found.with_wald(wald), only_flagged_known=subject.unsampled > 0)
        if decision := _decision(found, subject, questions):
            topics.append(decision)
            threshold = decision.threshold
        if threshold is not None and 0 < threshold < 1:
            found = replace(found, at=sorted({*found.at, threshold}))
        topics += _of_risks(found, subject, questions)
        remarks += [unsampled_remark(subject.unsampled)] if subject.unsampled else []
    elif questions.needs_risks:
        raise StudyError(f"This outcome is {rows.target.type}. Only subgroups and sites can be asked of it.")
    if questions.by:
        shown = None if subject.unsampled else threshold
        groups = {
            column: measured(Grouping.read(subject.table, column), rows, predicted, shown, wald)
            for column in questions.by
        }
        topics.append(Subgroups(groups, shown))
    if questions.site:
        groups_of_sites = measured(Grouping.read(subject.table, questions.site), rows, predicted, wald=wald)
        topics.append(Sites(groups_of_sites, questions.pooling))
    return replace(found, topics=[*topics, *found.topics], remarks=remarks)


def unsampled_remark(rows: int) -> str:
    return (
        f"{counted(rows, 'row')} had no chance of being reviewed, so the cases among them cannot be counted, and "
        "sensitivity is unknown. Every figure describes only the kinds of patient that were sampled."
    )


def _decision(found: Evaluation, subject: Subject, questions: Questions) -> Decision | None:
    goal, threshold, choice = questions.aim, subject.threshold, None
    needs: Mapping[str, float] = {str(name): need for name, need in questions.needs.items()}
    if goal:
        if subject.unsampled and goal.aim != "ppv":
            raise StudyError(
                "Some patients had no chance of review, so sensitivity is unknown. "
                "The only goal that can be set is a PPV."
            )
        fold = subject.rows.folds(FOLDS, subject.seed) if subject.fold is None else subject.fold
        choice = choose_threshold(found.predictions, goal, fold, found.only_flagged_known)
        threshold, measures = choice.cut.threshold, dict(choice.measures)
        needs = {goal.aim: goal.level, **needs} if goal.aim in ("ppv", "sensitivity") else needs
    elif threshold is not None:
        measures = _quoted(found, found.predictions, min(max(threshold, 1e-12), 1 - 1e-12))
    elif subject.verdicts is not None:
        flagged = Predictions.of(subject.rows.outcome, subject.verdicts == 1, subject.rows.sampling)
        measures = _quoted(found, replace(flagged, wald=found.predictions.wald), 0.5)
    elif needs.keys() - {"c_statistic"}:
        raise StudyError(
            "A need such as a PPV is met at some threshold. Give one threshold, or a goal such as ppv=0.8."
        )
    else:
        measures = {}
    if "c_statistic" in needs:
        measures["c_statistic"] = found.statistics[found.headline[0]].metric()
    return Decision(threshold, measures, needs, choice, subject.among_candidates) if measures else None


def _quoted(found: Evaluation, predictions: Predictions, threshold: float) -> dict[str, Metric]:
    table = replace(found, predictions=predictions).at_thresholds(np.array([threshold]))
    every = replace(table, only_flagged_known=found.only_flagged_known).measures()
    return {name: every[name][0] for name in QUOTED}


def _of_risks(found: Evaluation, subject: Subject, questions: Questions) -> Iterator[Topic]:
    predictions, table = found.predictions, subject.table
    if subject.unsampled and (questions.prevalence or questions.later_study or questions.unreviewed):
        raise StudyError(
            "Some patients had no chance of review, so sensitivity is unknown, and nothing can be said of another "
            "prevalence, a later study or the unreviewed. Review a sample of every stratum first."
        )
    if questions.unreviewed:
        yield _unreviewed(found, subject)
    if questions.prevalence:
        yield Elsewhere.of(found, questions.prevalence)
    if questions.partial_auc:
        yield PartialArea.of(found, questions.partial_auc)
    if questions.cuts:
        yield RiskBands.of(predictions, questions.cuts)
    if questions.later_study:
        yield Later.of(found, questions.later_study.study, subject.seed)
    if questions.date:
        yield OverTime.of(subject.rows, subject.predicted, index_dates(table, questions.date), subject.seed)
    if questions.provider:
        grouping = Grouping.read(table, questions.provider, MOST_PROVIDERS)
        yield Providers(ratios_of(subject.rows, subject.predicted, grouping.codes, grouping.names))


def _unreviewed(found: Evaluation, subject: Subject) -> Unreviewed:
    predictions = found.predictions
    if subject.rows.follow_up or not len(subject.unreviewed):
        raise StudyError(
            "To use the unreviewed, the outcome must be yes or no, and the table must hold their rows, "
            "with a risk and no outcome."
        )
    given = (
        predictions.outcome,
        predictions.risk,
        predictions.sampling,
        np.append(predictions.risk, subject.unreviewed),
    )
    by_threshold = {at: prediction_powered(*given, at) for at in np.unique(found.at)[shown_thresholds(found)].tolist()}
    for metrics in by_threshold.values():
        del metrics["prevalence"]
    alone = found.performance.thresholds.cells.share(TP + FN, EVERYONE)[0]
    return Unreviewed(len(subject.unreviewed), prediction_powered(*given)["prevalence"], alone, by_threshold)
