"""The quick ways of doing things give what the slow, obvious ways give."""

import os
import signal
import subprocess
import sys

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_close, simulated, study

from chart2model import RecipeClassifier, cores, run
from chart2model.errors import FitError
from chart2model.fitting import leaves
from chart2model.fitting.sampling import Sampling
from chart2model.metrics.extraction import class_agreement
from chart2model.validation.forks import in_forks

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="forks are used on Linux only")


def random_trees(random, count, columns):
    roots, left = [], []
    for _ in range(count):
        node, splits = len(left), random.choice([0, 3, 300])
        roots.append(node)
        left.append(0)
        while node < len(left):
            if splits and random.random() < 0.8:
                left[node], splits = len(left), splits - 1
                left += [0, 0]
            node += 1
    return (
        np.array(roots),
        random.integers(columns, size=len(left)),
        np.array(left),
        random.normal(size=len(left)).round(1),
    )


@pytest.mark.parametrize("rows", [1, 63, 64, 65, 300])
def test_each_row_reaches_the_leaf_that_following_it_down_reaches(rows, monkeypatch):
    monkeypatch.setattr(leaves, "ROWS_AT_ONCE", 128)
    monkeypatch.setattr(leaves, "BYTES_AT_ONCE", 4096)
    random = np.random.default_rng(rows)
    x, (roots, column, left, number) = random.normal(size=(4, rows)).round(1), random_trees(random, 12, 4)

    def leaf(node, row):
        return leaf(left[node] + (row[column[node]] > number[node]), row) if left[node] else number[node]

    expected = [sum(leaf(root, row) for root in roots) for row in x.T]
    assert_close(leaves.leaf_totals(x, roots, column, left, number), expected, 1e-12)


@given(st.integers(0, 10_000), st.booleans(), st.booleans(), st.booleans())
def test_the_covariance_by_group_is_that_of_a_column_for_each_group(seed, weighted, stratified, repeated):
    random = np.random.default_rng(seed)
    weight, stratum, patient = random.uniform(1, 9, 40), random.integers(4, size=40), random.integers(25, size=40)
    sampling = Sampling.of(
        40, *(part if on else None for part, on in [(weight, weighted), (stratum, stratified), (patient, repeated)])
    )
    values, group = random.normal(size=40), random.integers(3, size=40)
    expected = sampling.covariance(values[:, None] * np.eye(3)[group])
    assert_close(sampling.covariance_by_group(values, group, 3), expected, 1e-9)


@pytest.mark.parametrize("rows", [12, 90, 2000])
def test_pooling_rows_of_a_kind_changes_no_agreement(rows, monkeypatch):
    random = np.random.default_rng(rows)
    truth = random.integers(3, size=rows)
    extracted = np.where(random.random(rows) < 0.8, truth, random.integers(4, size=rows))

    def figures():
        found = class_agreement(["a", "b", "c", "none"], truth, extracted, Sampling(rows), "none")
        return [
            list(vars(each).values()) for part in (found.metrics, *found.classes.values()) for each in part.values()
        ]

    pooled = figures()
    monkeypatch.setattr(Sampling, "pooled", lambda self, kind: (kind, self))
    assert_close(pooled, figures(), 1e-9)


@pytest.mark.parametrize("method", ["lasso", "forest", "boosting"])
def test_threads_change_no_fit(method, monkeypatch):
    table, fits = simulated(400, noise=3), []
    monkeypatch.setattr(cores, "ROWS_WORTH_THREADS", 0)
    for count in (1, 3):
        monkeypatch.setattr(cores, "usable_cores", lambda count=count: count)
        fits.append(RecipeClassifier(method).fit(table.select("x", "^noise.*$"), table["y"]).model_)
    assert fits[0] == fits[1]


def test_forks_change_no_result():
    settings, table = study("y", ["x", "sex"], validation={"bootstrap": 100}), simulated(200)
    assert run(settings, data=table, workers=1).to_dict() == run(settings, data=table, workers=3).to_dict()


@on_linux
def test_an_error_in_a_fork_reaches_the_user_and_ends_the_forks():
    def work(number):
        if number == 5:
            raise FitError("no fit")
        return os.getpid()

    seen = []
    with cores.sharing_cores(2), pytest.raises(FitError, match="no fit"):
        for pid in in_forks(work, 9):
            seen.append(pid)
    assert len(seen) == 5 and not any(map(psutil.pid_exists, seen))


@on_linux
def test_forks_end_when_their_parent_is_killed():
    script = (
        "import time; from chart2model.cores import sharing_cores; from chart2model.validation.forks import in_forks\n"
        "with sharing_cores(3): [print(flush=True) for _ in in_forks(lambda number: time.sleep(60 * number), 4)]"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        assert len(psutil.Process(parent.pid).children()) == 3
        parent.send_signal(signal.SIGKILL)
        assert parent.communicate(timeout=30)[0] == b""  # the pipe closes only once every fork has gone
