"""The whole path: one hospital's anaphylaxis study through all five stages, and on to a second hospital."""

import shlex

import numpy as np
import polars as pl

from chart2model.errors import counted
from chart2model.report import verdict
from chart2model.report.pages import write_report
from chart2model.report.publishing.folder import publish
from chart2model.report.topics.decisions import verdict_sentences
from chart2model.review.gold import DISPUTED
from chart2model.simulate.hospital import simulate_hospital
from chart2model.study.demo.reviewers import review_waiting_charts
from chart2model.study.demo.tour import Tour
from chart2model.study.planning import plan_study
from chart2model.study.results import Results
from chart2model.study.review import review_status
from chart2model.study.review_sample import sample_charts
from chart2model.study.run import run
from chart2model.validation.external import validate
from chart2model.validation.updating import update

PATIENTS, PATIENTS_ELSEWHERE = 12_000, 20_000
CHARTS_IN_A_WAVE, LEFT_TO_TRY = 250, 10


def anaphylaxis(tour: Tour) -> Results:
    _plan(tour)
    _review(tour)
    results = _develop(tour)
    _move(tour)
    tour.close(
        {
            "plan.html": "the decision to go ahead",
            "published/calculator.html": "the model, for one patient at a time",
            "second-hospital/external.html": "the model at the second hospital",
            "second-hospital/update.html": "before and after its update",
        }
    )
    tour.step("To try the review app, run this, open the link that it prints, and make an account:")
    tour.announce(f"   chart2model review serve {shlex.quote(str(tour.out / tour.study.name))}\n")
    return results


def _plan(tour: Tour) -> None:
    tour.step("1. Plan: is anaphylaxis worth a study here?")
    simulate_hospital(tour.folder / "hospital", PATIENTS)
    tour.say(f"The hospital has {PATIENTS:,} patients. A first run pauses here, to compile the reader of notes.")
    plan = plan_study(tour.study, tour.folder / "plan.html")
    tour.say(f"Decision: {plan.decision}.", *plan.reasons)


def _review(tour: Tour) -> None:
    tour.step("2. Chart review, by two simulated reviewers")
    truth, random = tour.folder / "hospital" / "truth" / "anaphylaxis.csv", np.random.default_rng(1)
    for leave in (0, LEFT_TO_TRY):
        sample = sample_charts(tour.study, CHARTS_IN_A_WAVE)
        review_waiting_charts(tour.study, truth, random, leave)
    status = review_status(tour.study)
    double = status.agreement["double"]
    tour.say(
        f"{sample.charts.height:,} charts were drawn in two waves, from {sample.strata.height} strata.",
        f"On the {double.n} that both read, kappa is {double.kappa:.2f}.",
        f"By the sampling weights, {status.gold.prevalence:.0%} of the patients with the code had anaphylaxis.",
        f"Left for you: {LEFT_TO_TRY} second reviews, and {counted(status.gold.counts()[DISPUTED], 'disagreement')}.",
    )


def _develop(tour: Tour) -> Results:
    tour.step("3. Features")
    results = run(tour.study, tour.folder)
    findings = results.findings
    tour.say(f"From codes and notes: {', '.join(findings.rows.predictors)}.")
    tour.step("4. Models: do the notes add to the codes?")
    for name, model in findings.models.items():
        c = model.validation.performance.metrics["c_statistic"]
        tour.say(f"From {name}, the cross-validated c-statistic is {c:.2f}.")
    assert findings.comparison and findings.decision
    tour.say(findings.comparison.reason)
    tour.step("5. Evaluation")
    tour.say(*verdict_sentences(findings.decision))
    publish(results.model, tour.folder / "published")
    return results


def _move(tour: Tour) -> None:
    tour.step("At a second hospital, which keeps its records in OMOP and writes terser notes")
    there = tour.folder / "second-hospital"
    records, labels = simulate_hospital(there, PATIENTS_ELSEWHERE, format="omop", site="b"), there / "labels.csv"
    pl.read_csv(there / "truth" / "anaphylaxis.csv").rename({"anaphylaxis": "case"}).write_csv(labels)
    model = tour.folder / "model.json"
    external = validate(model, records, cohort=labels)
    write_report(external, there / "external.html", "External validation at a second hospital (synthetic data)")
    tour.say(
        f"model.json alone rebuilds its features from the raw records. Against {external.sampling.size:,} simulated",
        f"labels, the c-statistic is {external.metrics['c_statistic']:.2f}.",
        *(verdict.worries(external.performance) or ["Its risks are well calibrated."]),
    )
    tour.step("Recalibrating it there")
    updated = update(model, records, "intercept", there / "model.json", cohort=labels)
    write_report(updated, there / "update.html")
    before, after = (each.metrics["observed_to_expected"] for each in (updated.before, updated.after))
    tour.say(
        f"With a new intercept, observed / expected goes from {before:.2f} to {after:.2f}, where 1 is ideal.",
        f"Both are judged {updated.basis}.",
    )
