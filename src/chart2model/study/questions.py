"""Answers a study's `[evaluation]`, on predictions for rows that had no part in the fit."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
import polars as pl

from chart2model.errors import StudyError, UserError, suggestion
from chart2model.fitting.arrays import Floats, Ints
from chart2model.fitting.resamples import assign_folds
from chart2model.metrics.assessment import Topic
from chart2model.metrics.evaluation import Evaluation, Performance
from chart2model.metrics.threshold_choice import threshold_at_quantile
from chart2model.models.measuring import assess, held_out_predictions, were_predicted
from chart2model.models.rows import Rows
from chart2model.models.rule_results import UNDETERMINED
from chart2model.models.scoring import score
from chart2model.report.findings import Findings
from chart2model.study.cohort import Cohort
from chart2model.study.file import Study
from chart2model.tables.labels import label_key
from chart2model.tables.table import Table
from chart2model.validation.internal import Validated
from chart2model.validation.topics.answers import FOLDS, Subject, answered, unsampled_remark, unsampled_rows
from chart2model.validation.topics.decisions import Decision
from chart2model.validation.topics.groups import Grouping, HeldBack
from chart2model.validation.topics.monitoring import index_dates
from chart2model.validation.topics.questions import StudyQuestions
from chart2model.validation.transport import held_back, internal_external
from chart2model.validation.workers import Workers

MOST_SITES_UNASKED = 50


def check_questions(study: Study, cohort: Cohort) -> None:
    """Before the long work."""
    asked, table = study.evaluation, cohort.admitted.table
    for name in asked.columns:
        table.column(name)
    if (asked.test_sites and not study.data.site) or (asked.test_from and not study.data.date):
        raise StudyError("evaluation.test_sites needs data.site, and evaluation.test_from needs data.date.")
    if asked.across_sites and "across_sites" in asked.model_fields_set and not (study.data.site or asked.site):
        raise StudyError("evaluation.across_sites needs data.site, the column of sites.")
    if (asked.needs_risks or asked.threshold) and not cohort.rows.target.is_risk:
        raise StudyError(f"This outcome is {cohort.rows.target.type}. Only subgroups and sites can be asked of it.")


def with_answers(findings: Findings, study: Study, cohort: Cohort, workers: Workers) -> Findings:
    rows, table, procedure = cohort.rows, cohort.admitted.table, findings.procedure
    model, is_rule = findings.explanation.model, findings.explanation.rule is not None
    asked, topics = _asked(study, rows, is_rule), list[Topic]()
    unsampled = int(
        unsampled_rows(cohort.whole_table, cohort.admitted, study.data.stratum, _ranks(findings, cohort)).sum()
    )
    if asked.needs_risks or asked.threshold or asked.by or asked.site:
        predicted, fold = _held_out(procedure, rows, study)
        is_seen = were_predicted(predicted)
        seen = np.flatnonzero(is_seen)
        subject = Subject(
            table.filter(pl.Series(is_seen)),
            rows.take(seen),
            predicted[seen],
            _unreviewed(findings, cohort) if asked.unreviewed else np.zeros(0),
            unsampled,
            asked.threshold,
            findings.seed,
            None if fold is None else fold[seen],
            among_candidates=findings.records is not None,
            verdicts=model.classes(rows.take(seen).columns, predicted[seen]) if is_rule else None,
        )
        found = answered(assess(subject.rows, subject.predicted, study.validation.thresholds), subject, asked)
        topics += [_carried(topic, findings) if isinstance(topic, Decision) else topic for topic in found.topics]
    topics += _elsewhere(study, table, procedure, rows, replace(workers, task="Leaving out each site"))
    findings = replace(findings, topics=topics)
    return _with_sensitivity_unknown(findings, unsampled) if unsampled else findings


def _asked(study: Study, rows: Rows, is_rule: bool) -> StudyQuestions:
    """What `[plan]` needs is asked for too. It is the goal if there is no other, but a rule is judged as written."""
    asked = study.evaluation
    planned = {name: study.plan[name] for name in ("ppv", "sensitivity") if name in study.plan and rows.target.is_risk}
    if not planned:
        return asked
    goal = asked.goal or (None if asked.threshold or is_rule else "{}={}".format(*next(iter(planned.items()))))
    return StudyQuestions.parse(
        asked.model_dump() | {"goal": goal, "needs": planned | asked.needs}, "The study's [plan]"
    )


def _held_out(procedure: Validated, rows: Rows, study: Study) -> tuple[Floats, Ints | None]:
    """The validation's own predictions and folds or, after a bootstrap, those of a cross-validation."""
    validation, seed = procedure.validation, study.validation.seed
    if validation.held_out_risk is not None:
        is_folded = validation.method == "cross-validation"
        return validation.held_out_risk, assign_folds(
            rows.groups, rows.sampling, len(validation.refits), seed
        ) if is_folded else None
    fold = rows.folds(FOLDS, seed)
    return held_out_predictions([procedure.recipe], [procedure.fitted], rows, fold)[0][0], fold


def _ranks(findings: Findings, cohort: Cohort) -> Floats | None:
    """The risk or a rule's verdict in every row, if some were not reviewed and all can be scored."""
    model = findings.explanation.model
    if cohort.admitted.has_unreviewed and model.outcome.is_risk:
        with suppress(UserError):
            scores = score(model, cohort.whole_table, model.names)
            return scores.risk if scores.classes is None else np.nan_to_num(scores.classes, nan=UNDETERMINED)
    return None


def _unreviewed(findings: Findings, cohort: Cohort) -> Floats:
    others, model = cohort.whole_table.filter(pl.Series(~cohort.admitted.kept)), findings.explanation.model
    if not all(map(others.has, model.names)):
        raise StudyError(
            "evaluation.unreviewed cannot be used with sparse features. Run `predict`, then `evaluate --unreviewed`."
        )
    return score(model, others, model.names).risk if len(others) else np.zeros(0)


def _carried(decision: Decision, findings: Findings) -> Decision:
    """The quantile is carried to the final model, unless that can memorise its rows: then its own risks mislead."""
    apparent = findings.procedure.apparent
    if (
        not decision.choice
        or findings.models[findings.chosen].recipe.opacity > 1
        or not isinstance(apparent, Evaluation)
    ):
        return decision
    return replace(decision, threshold=threshold_at_quantile(apparent.predictions, decision.choice.cut.below))


def _elsewhere(study: Study, table: Table, procedure: Validated, rows: Rows, workers: Workers) -> Iterator[Topic]:
    asked, data, groups = study.evaluation, study.data, []
    wald = asked.intervals == "wald"
    if data.site and rows.site is not None:
        count, was_asked = len(np.unique(rows.site)), "across_sites" in asked.model_fields_set
        if asked.across_sites and not asked.site and count > 1 and (count <= MOST_SITES_UNASKED or was_asked):
            yield internal_external(procedure, rows, Grouping.read(table, data.site), asked.pooling, workers, wald)
        if asked.test_sites:
            sites, wanted = Grouping.read(table, data.site), list(map(str, asked.test_sites))
            keys = list(map(label_key, sites.names))
            for name in (name for name in wanted if label_key(name) not in keys):
                raise StudyError(f'evaluation.test_sites: there is no site "{name}".{suggestion(name, sites.names)}')
            tested = np.isin(sites.codes, [keys.index(label_key(name)) for name in wanted])
            groups.append(held_back(procedure, rows, tested, f"{data.site} {', '.join(wanted)}", wald))
    if asked.test_from and data.date:
        later = (index_dates(table, data.date) >= asked.test_from).to_numpy()
        groups.append(held_back(procedure, rows, later, f"From {asked.test_from}", wald))
    if groups:
        yield HeldBack(groups)


def _with_sensitivity_unknown(findings: Findings, unsampled: int) -> Findings:
    procedure = findings.procedure
    performance = procedure.validation.performance
    assert isinstance(performance, Performance)
    performance = replace(performance, thresholds=replace(performance.thresholds, only_flagged_known=True))
    procedure = replace(procedure, validation=replace(procedure.validation, performance=performance))
    explanations = {
        name: replace(each, rule=each.rule and each.rule.with_only_ppv())
        for name, each in findings.explanations.items()
    }
    remarks = [unsampled_remark(unsampled), *findings.remarks]
    return replace(findings, procedure=procedure, explanations=explanations, remarks=remarks)
