"""What a study's features take from notes."""

from datetime import date

import polars as pl
import pytest

from chart2model.features.note_findings import findings
from chart2model.features.selections import Selection


def found(text, selections, date_order=None):
    day = date(2020, 6, 1)
    row = {"note_id": "a", "patient": 1, "date": day, "known_date": day, "note_type": "clinic", "text": text}
    return findings(pl.DataFrame([row]), selections, None, date_order)


@pytest.mark.parametrize(
    ("order", "expected"), [("day-first", [date(2020, 4, 3)]), ("month-first", [date(2020, 3, 4)]), (None, [])]
)
def test_an_earlier_value_is_dated_in_the_studys_order(order, expected):
    assert (
        found("A1c 8.1 on 03/04/2020.", {"x": Selection(measurement="a1c")}, order)["x"]["date"].to_list() == expected
    )


@pytest.mark.parametrize(
    ("terms", "others", "count"), [(["FEVER", "PYREXIA"], ["gout"], 1), (["AIDS"], ["HEART FAILURE"], 0)]
)
def test_the_case_of_one_features_terms_does_not_change_another(terms, others, count):
    own, text = {"x": Selection(terms=terms)}, "Has a fever, and wears hearing aids."
    assert found(text, own)["x"].height == found(text, own | {"y": Selection(terms=others)})["x"].height == count
