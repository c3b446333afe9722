"""In a study of records, a key has its effect or is refused."""

import pytest
from records.sample import EVENTS, build, write
from sklearn.naive_bayes import GaussianNB

from chart2model import UserError, run

FOUND = f"{EVENTS}; 1,2020-03-20,X,y; 2,2020-03-30,X,y"
CODED = {"codes": ["X:y"]}


@pytest.fixture
def study(tmp_path):
    """Sixty patients in thirty families. The cohort's table holds all but their age."""
    patients = "; ".join(f"{n},19{20 + n}-01-01,F" for n in range(60))
    rows = "; ".join(f"{n},2020-01-01,{int(n % 7 < 3)},{n // 2},{'ab'[n % 2]},{2010 + n % 3}-05-01" for n in range(60))
    write(tmp_path / "site", patients=f"patient_id,birth_date,sex; {patients}", events=FOUND)
    write(tmp_path, cohort=f"patient_id,index_date,y,family,payer,enrolled; {rows}")
    return {
        "purpose": "phenotype",
        "data": {"records": str(tmp_path / "site")},
        "cohort": {"table": str(tmp_path / "cohort.csv")},
        "outcome": {"column": "y"},
        "features": {"standard": ["age"]},
        "model": [{}],
        "validation": {"folds": 2},
    }


def test_the_id_and_the_date_may_be_columns_of_the_cohort(study):
    study["data"] |= {"id": "family", "date": "enrolled"}
    results = run(study)
    assert results.findings.rows.sampling.patients == 30 and set(results.findings.rows.year) == {2010, 2011, 2012}
    assert {"patient_id", "index_date"} <= set(results.predictions().columns)


def test_subgroups_and_strata_may_be_columns_of_the_cohort(study):
    assert [each["n"] for each in run(study | {"evaluation": {"by": "payer"}}).to_dict()["subgroups"]["payer"]] == [
        30,
        30,
    ]
    assert len(run(study | {"model": [{"by": "payer"}]}).model.parameters.parts) == 2


def test_a_scikit_learn_classifier_is_a_model_of_records_too(study):
    assert run(study | {"model": [GaussianNB()]}).chosen == "GaussianNB"


def test_a_phenotype_is_not_followed_past_the_last_day(tmp_path):
    outcome = CODED | {"window": [0, 30], "until": "2020-03-20"}
    assert build(tmp_path, {}, FOUND, study={"outcome": outcome}).rows["outcome"].to_list() == [1, 0]


@pytest.mark.parametrize(
    ("feature", "sections", "key"),
    [
        (CODED, {"cohort": {"washout": 365}}, "washout"),
        (CODED, {"cohort": {"episodes": "first"}}, "episodes"),
        (CODED, {"cohort": {"include": [CODED | {"gap": 30}]}}, "gap"),
        (CODED, {"outcome": CODED | {"horizon": 30, "incomplete": "no event"}}, "incomplete"),
        (CODED | {"gap": 30}, {}, "gap"),
        (CODED | {"summary": "days", "carry_over": True}, {}, "carry_over"),
        (CODED | {"note_types": ["Radiology"]}, {}, "note_types"),
        ({"standard": "year", "eras": {"covid": "2020-03-01"}}, {}, "eras"),
    ],
)
def test_a_key_that_would_do_nothing_is_refused(tmp_path, feature, sections, key):
    with pytest.raises(UserError, match=f"{key} has no effect"):
        build(tmp_path, {"x": feature}, FOUND, study=sections)
