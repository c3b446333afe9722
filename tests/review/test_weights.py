"""The sample and its weights, against answers worked by hand."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import beta

from chart2model.review import frame, waves
from chart2model.review.gold import GoldStandard, stratified_share
from chart2model.review.settings import ReviewSection
from chart2model.review.store import Store

RANDOM = ReviewSection(double=0, check=0)


@pytest.fixture
def store(tmp_path):
    """100 patients, with two episodes each."""
    rows = pl.DataFrame({"patient_id": [f"{n:03}" for n in range(100)]})
    rows = rows.join(pl.DataFrame({"index_date": ["2020-01-01", "2021-01-01"]}), how="cross")
    with Store(tmp_path / "store.sqlite", create=True) as opened, opened.writing():
        rows = rows.with_columns(flagged=None, stratum=pl.lit("all"), position=0.0)
        frame.replace_candidates(opened, rows, np.random.default_rng(1))
        yield opened


def test_the_interval_is_korn_and_graubards():
    found = stratified_share(np.array([900.0, 100.0]), np.array([20.0, 20.0]), np.array([2.0, 16.0]))
    effective = 0.17 * 0.83 / (0.81 * 0.1 * 0.9 / 20 + 0.01 * 0.8 * 0.2 / 20)
    cases, others = 0.17 * effective, 0.83 * effective
    expected = (0.17, beta.ppf(0.025, cases, others + 1), beta.ppf(0.975, cases + 1, others))
    assert (found.estimate, found.lower, found.upper) == pytest.approx(expected)


def test_a_stratum_is_drawn_at_random_and_not_by_id(store):
    waves.draw_wave(store, RANDOM, 40, 0, np.random.default_rng(1))
    assert 35 < GoldStandard.of(store).charts["patient_id"].cast(int).mean() < 65


def test_no_episode_of_a_patient_used_for_practice_is_drawn(store):
    random = np.random.default_rng(1)
    waves.draw_practice(store, 30, random)
    waves.draw_wave(store, RANDOM, 140, 0, random)
    assert frame.read_charts(store).group_by("patient_id").agg(pl.n_unique("purpose"))["purpose"].max() == 1


def test_a_patient_who_enters_the_cohort_is_no_longer_outside_it(store):
    cohort = frame.read_candidates(store).select(frame.KEYS)
    outsiders = pl.DataFrame({"patient_id": ["a", "b"], "index_date": "2020-01-01"})
    frame.add_stratum(store, outsiders, "outside", True, np.random.default_rng(1))
    frame.follow_cohort(store, pl.concat([cohort, outsiders.head(1)]))
    assert GoldStandard.of(store).strata["size"].to_list() == [200, 1]


def test_prevalence_is_among_those_who_meet_the_entry_rule(store):
    random = np.random.default_rng(1)
    outsiders = pl.DataFrame({"patient_id": list("abcd"), "index_date": "2020-01-01"})
    frame.add_stratum(store, outsiders, "outside", True, random)
    waves.draw_wave(store, RANDOM, 10, 2, random)
    label = pl.when("outside").then(pl.lit("not a case")).otherwise(pl.lit("case"))
    assert GoldStandard(frame.read_candidates(store).with_columns(label=label)).prevalence.estimate == 1
