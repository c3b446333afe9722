import json
import stat
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from review.studies import answer, edit, review_all, submit, truth, truthfully, under_review

from chart2model.errors import UserError
from chart2model.review.accounts import Account
from chart2model.review.allocation import Strata, allocate, next_wave
from chart2model.review.frame import read_candidates
from chart2model.review.gold import GoldStandard
from chart2model.review.store import Store
from chart2model.review.tasks import take_next
from chart2model.study.records_features import build_study_features
from chart2model.study.review import review_labels, review_status
from chart2model.study.review_sample import sample_charts
from chart2model.study.run import run

NONE = np.zeros(4, int)
STRATA = Strata(np.array([12000, 4000, 3000, 1000]), np.array([-0.6, 0.5, 1.1, 2.0]), None, NONE, NONE, NONE)


def opened(study):
    return Store(study.with_suffix(".review.sqlite"))


def test_allocation_is_neymans_in_whole_charts():
    assert allocate(STRATA, np.array([0.4, 0.3, 0.2, 0.1]), 100, STRATA.size).tolist() == [40, 30, 20, 10]
    later = replace(STRATA, drawn=np.array([10, 10, 40, 10]))
    assert allocate(later, np.array([0.4, 0.4, 0.1, 0.1]), 60, np.array([99, 5, 99, 99])).tolist() == [50, 5, 0, 5]


def test_waves_leave_the_estimate_unbiased():
    random, risk, estimates = np.random.default_rng(1), np.array([0.02, 0.08, 0.2, 0.6]), []
    for _ in range(500):
        strata = STRATA
        for charts in (60, 140):
            wave = next_wave(strata, charts, ["prevalence"], 0.3)
            drawn = strata.drawn + wave
            strata = replace(strata, drawn=drawn, labelled=drawn, cases=strata.cases + random.binomial(wave, risk))
        estimates.append(strata.size @ (strata.cases / drawn))
    assert np.mean(estimates) == pytest.approx(STRATA.size @ risk, rel=0.02)


def test_balance_draws_more_of_the_rarer_class():
    plain, even = (next_wave(STRATA, 200, ["prevalence"], 0.05, balance) for balance in (0, 0.4))
    assert even[-1] > 1.5 * plain[-1]


@pytest.mark.parametrize("lines", ["", 'design = "random"', 'strata = ["sex"]', 'score = "lipase"\nstrata = "sex"'])
def test_weights_add_up_to_the_cohort_after_every_wave(cli, study, lines):
    under_review(study, lines)
    cohort = build_study_features(study).to_frame()
    for total in (40, 80):
        status, out, _ = cli("review", "sample", study, "--charts", 40, "--out", "sample.csv", "--json")
        drawn = pl.read_csv("sample.csv", schema_overrides={"patient_id": pl.String}, try_parse_dates=True)
        assert (status, json.loads(out)["n"], drawn.columns[:4]) == (
            0,
            total,
            ["patient_id", "index_date", "stratum", "weight"],
        )
        assert drawn.unique("patient_id").join(cohort, on=["patient_id", "index_date"]).height == total
        assert drawn["weight"].sum() == pytest.approx(cohort.height)
        assert (drawn["stratum"].n_unique() == 1) == ("random" in lines)
    for name in ("sample.csv", "study.review.sqlite"):
        assert stat.S_IMODE((study.parent / name).stat().st_mode) == 0o600


def test_a_seed_gives_one_sample_and_a_failure_leaves_nothing(study):
    with pytest.raises(UserError, match="left to sample"):
        sample_charts(study, 10_000)
    first = sample_charts(study, 30).charts
    study.with_suffix(".review.sqlite").unlink()
    assert sample_charts(study, 30).charts.equals(first)
    assert abs(np.corrcoef(first["chart"], first["weight"])[0, 1]) < 0.6


@pytest.mark.parametrize(
    ("lines", "message"),
    [('score = "lipse"', 'mean "lipase"'), ("duble = 0.2", 'mean "double"'), ('flagged = "lipase >> 3"', "conditions")],
)
def test_mistakes_are_named_and_leave_no_store(cli, study, lines, message):
    under_review(study, lines)
    status, _, error = cli("review", "sample", study, "--charts", 30)
    assert (status, message in error, study.with_suffix(".review.sqlite").exists()) == (2, True, False)


def test_practice_and_design_charts_never_enter_the_evaluation(study):
    designed = build_study_features(study).to_frame().select("patient_id", index_date=pl.lit("3/4/20")).head(20)
    sample_charts(study, 0, practice=10, set_aside=designed)
    first = sample_charts(study, 100).charts
    later = sample_charts(study, 50, set_aside=first.select("patient_id").head(5)).charts
    with opened(study) as store:
        charts = read_candidates(store)
    apart = charts.filter(pl.col("purpose") != "evaluation")
    assert (apart.height, later.height, later.join(apart, on="patient_id").height) == (35, 145, 0)
    assert later["weight"].sum() == pytest.approx(charts.height)


def test_labels_and_weights_flow_into_run_when_some_charts_are_unreviewable(hospital, study):
    under_review(study, 'flagged = "lipase >= 3"')
    size, lost = sample_charts(study, 90).strata["size"].sum(), set(sample_charts(study, 0).charts["patient_id"][:9])
    honest = truthfully(hospital)
    with opened(study) as store:
        review_all(
            store, lambda chart: answer("no", unreviewable=True) if chart["patient_id"] in lost else honest(chart)
        )
        gold = GoldStandard.of(store)
    results, labels = run(study), review_labels(study).drop_nulls("case")
    rows = results.findings.rows
    assert (len(rows), rows.sampling.weight.sum()) == (81, pytest.approx(size))
    assert rows.sampling.mean(rows.outcome) == pytest.approx(labels["case"].dot(labels["weight"]) / size)
    assert any("9 had no label (unreviewable)" in worry for worry in results.findings.worries)
    whole = gold.charts.with_columns(
        case=pl.col("patient_id").replace_strict(truth(hospital)), w=1 / pl.col("probability")
    )
    case, flagged, w = pl.col("case"), pl.col("flagged"), pl.col("w")
    found = (case * flagged * w).sum()
    known = whole.select(
        prevalence=case.dot(w) / size, ppv=found / (flagged * w).sum(), sensitivity=found / case.dot(w)
    )
    assert all(low - 1e-9 <= known[name][0] <= high + 1e-9 and low < high for name, (low, high) in gold.bounds.items())


@pytest.mark.parametrize("as_cohort", [False, True])
def test_a_file_of_labels_gets_the_samples_weights(hospital, study, as_cohort):
    drawn = sample_charts(study, 80)
    labels = drawn.charts.select("patient_id", "index_date", y=pl.col("patient_id").replace_strict(truth(hospital)))
    labels.with_columns(pl.when(pl.int_range(pl.len()) >= 6).then("y")).write_csv(study.parent / "labels.csv")
    edit(study, "[[model]]", '[outcome]\nlabels = "labels.csv"\ncolumn = "y"\n[[model]]')
    if as_cohort:
        edit(study, "washout = 180", 'table = "labels.csv"')
    rows = run(study).findings.rows
    assert (len(rows), rows.sampling.weight.sum()) == (74, pytest.approx(drawn.strata["size"].sum()))


def test_no_weights_are_used_until_every_stratum_has_a_label(study, store):
    ann = Account("ann", "reviewer")
    submit(store, ann, take_next(store, ann, "review"), answer("yes"))
    assert review_labels(study).select("case", "weight").count().row(0) == (1, 0)
    with pytest.raises(UserError, match="has a label yet"):
        run(study)


def test_a_cohort_that_changes_keeps_honest_weights(hospital, study):
    edit(study, "washout = 180", "age = [30, 120]")
    sample_charts(study, 70)
    with opened(study) as store:
        review_all(store, truthfully(hospital))
    edit(study, "age = [30,", "age = [40,")
    assert run(study).findings.rows.sampling.weight.sum() == pytest.approx(len(build_study_features(study)))
    edit(study, "age = [40,", "age = [0,")
    with pytest.raises(UserError, match="cohort has gained"):
        run(study)
    assert sample_charts(study, 20).charts["weight"].sum() == pytest.approx(len(build_study_features(study)))


def test_charts_outside_the_entry_rule_show_what_it_misses(hospital, study):
    under_review(study, 'outside = { codes = ["LOINC:3040-3"] }')
    sizes = dict(sample_charts(study, 50, outside=30).strata.group_by("outside").agg(pl.sum("size")).rows())
    with opened(study) as store:
        missed = set(GoldStandard.of(store).charts.filter("outside")["patient_id"][:3])
        honest = truthfully(hospital)
        review_all(store, lambda chart: answer("yes") if chart["patient_id"] in missed else honest(chart))
    gold = review_status(study).gold
    found, entry = gold.prevalence.estimate * sizes[False], gold.entry_sensitivity
    assert entry.lower < entry.estimate == pytest.approx(found / (found + 0.1 * sizes[True]))
    assert entry.estimate < entry.upper < 1
    findings = run(study).findings
    assert len(findings.rows) == review_labels(study)["case"].count() == 50
    assert any("The entry rule finds" in worry for worry in findings.worries)
