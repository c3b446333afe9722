"""Recipes inside scikit-learn, and scikit-learn inside a study."""

import re

import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import ROOT, assert_close, explained, simulated, study

from chart2model import UserError, predict, run
from chart2model.study.estimators import RecipeClassifier, RecipeRegressor, RecipeSurvival

TABLE = simulated(300, noise=2).with_columns(w=pl.int_range(300) % 3 + 1)
X, Y, W = TABLE.select("x", "noise0", "noise1").to_numpy(), TABLE["y"].to_numpy(), TABLE["w"].to_numpy()


def test_the_regressions_agree_with_scikit_learns():
    labels = np.array(["well", "ill"])[Y]
    theirs = LogisticRegression(C=np.inf, tol=1e-10).fit(X, labels, W)
    ours = RecipeClassifier("logistic").fit(X, labels, W)
    assert_close(ours.predict_proba(X), theirs.predict_proba(X), 1e-5)
    assert (ours.predict(X) == theirs.predict(X)).all()
    assert_close(RecipeRegressor("linear").fit(X, Y, W).predict(X), LinearRegression().fit(X, Y, W).predict(X), 1e-8)
    three = Y + (X[:, 1] > 0)
    theirs = LogisticRegression(C=np.inf, tol=1e-10).fit(X, three)
    assert_close(RecipeClassifier("multinomial").fit(X, three).predict_proba(X), theirs.predict_proba(X), 0, 1e-5)


def test_frames_and_sparse_matrices():
    frame = TABLE.select("x", "sex")
    expected = predict(explained(TABLE, "y", ["x", "sex"], splines={"x": 3}).model, TABLE)["risk"]
    assert_close(
        RecipeClassifier("logistic", splines={"x": 3}).fit(frame, Y).predict_proba(frame)[:, 1], expected, 1e-9
    )
    counts = np.floor(X).clip(0)
    dense, sparse = (RecipeClassifier("lasso").fit(each, Y).predict_proba(each) for each in (counts, csr_array(counts)))
    assert_close(dense, sparse, 1e-4)


def test_in_a_pipeline_and_a_search():
    pipeline = make_pipeline(StandardScaler(), RecipeClassifier("elastic-net", folds=3))
    search = GridSearchCV(pipeline, {"recipeclassifier__penalty": [10.0, 0.01]}, scoring="roc_auc", cv=3).fit(X, Y)
    assert search.best_params_ == {"recipeclassifier__penalty": 0.01}
    times = np.column_stack([np.random.default_rng(0).exponential(np.exp(-X[:, 0])), W > 1])
    assert cross_val_score(RecipeSurvival("cox", horizon=1), X, times, cv=3).mean() > 0.65


@pytest.mark.parametrize("validation", [{"folds": 4}, {"bootstrap": 10}])
def test_any_classifier_is_validated_by_the_same_code(validation, tmp_path):
    settings = study("y", ["x", "sex"], {"weight": "w"}, validation)
    ours = run(settings, tmp_path, data=TABLE)
    classifier = make_pipeline(StandardScaler(), LogisticRegression(C=np.inf, tol=1e-10))
    theirs = run(settings | {"model": [classifier]}, tmp_path, data=TABLE)
    assert_close(theirs.performance["brier"].estimate, ours.performance["brier"].estimate, 1e-4)
    assert not (tmp_path / "model.json").exists()
    with pytest.raises(UserError, match="takes no sample_weight"):
        run(settings | {"model": [KNeighborsClassifier()]}, data=TABLE)


def test_the_manuals_example():
    code = re.search("```python\n(.*?)```", (ROOT / "docs/models.md").read_text(encoding="utf-8"), re.DOTALL).group(1)
    names = {"X": X, "y": Y, "table": TABLE.rename({"x": "age", "y": "died"})}
    exec(code, names)
    assert names["results"].performance["c_statistic"].estimate > 0.6
