"""Values and dates. Each note is dated 10 March 2024."""

from datetime import date, timedelta

import polars as pl
import pytest

from chart2model import ReadSettings
from chart2model.text import find_dates, find_measurements


def note(text):
    return pl.DataFrame({"note_id": ["1"], "date": ["2024-03-10"], "text": [text]})


def values(text, *columns, names=(), **options):
    return find_measurements(note(text), names, **options).select(columns or ("measurement", "value")).rows()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("HbA1c was 7,2 %.", [("a1c", 7.2)]),
        ("A1c 8.1 (goal <7), LDL 130 (ref 0-99)", [("a1c", 8.1), ("ldl", 130)]),
        ("Goal LDL under 70.", []),
        ("LDL goal is 70, currently 112.", [("ldl", 112)]),
        ("LDL above goal at 131.", [("ldl", 131)]),
        ("A1c fell by 4 to 7.5.", [("a1c", 7.5)]),
        ("Check A1c in 6 months.", []),
        ("Call if BP >160/100.", []),
        ("Her mother's A1c is 9.", []),
        ("Non-HDL cholesterol 190, HDL cholesterol 41", [("hdl", 41)]),
        ("Glucose was 140 fasting and 210 after lunch.", [("fasting_glucose", 140), ("glucose", 210)]),
        ("Non-fasting glucose 171", [("glucose", 171)]),
        ("Vitals: 152/94, 88, 16", [("blood_pressure", 152)]),
        ("Advair 250/50 twice daily. Vision 20/40.", []),
    ],
)
def test_prose(text, expected):
    assert values(text) == expected


def test_units_are_converted_and_never_guessed_between():
    text = "HbA1c 64 mmol/mol. LDL 3.0. Waist 102 cm. Weight 90. Glucose 12 µkat/L."
    assert values(text, "unit", "standard_value") == [
        ("mmol/mol", 8.0), ("mmol/L", 116.01), ("cm", 40.16), (None, None), ("µkat/L", None),
    ]  # fmt: skip


@pytest.mark.parametrize(
    "table",
    [
        "Test    03/10/24   01/15/24   Goal\nA1c     7.1        8.4        <7\nLDL                140        <100",
        "Test\t03/10/24\t01/15/24\tGoal\nA1c\t7.1\t8.4\t<7\nLDL\t\t140\t<100",
        "Test 03/10/24 01/15/24 Goal\nA1c 7.1 H 8.4* <7\nLDL -- 140 <100",
        "| Test | Ref range | 10 Mar 2024 | 15 Jan 2024 |\n|---|---|---|---|\n"
        "| A1c | 4-5.6 | 7.1 | 8.4 |\n| LDL | 0-99 | | 140 |",
        "Date       A1c    LDL\n03/10/24   7.1\n01/15/24   8.4    140\nTarget     7      100",
        "Test 03/10/24 01/15/24\nA1c 7.1 8.4 % (target <7)\nLDL - 140 (0-99)",
        "Date A1c(%) LDL\n2024-03-10 7.1 -\n2024-01-15 8.4 140",
        "Component Value Date\nHGBA1C 7.1 (H) 03/10/2024\nHGBA1C 8.4 (H) 01/15/2024\nLDLCALC 140 01/15/2024",
        "A1c today 7.1, down from 8.4 on 1/15/24. LDL (1/15/24): 140.",
    ],
)
def test_every_layout_gives_the_same_dated_values(table):
    found = values(table, "measurement", "value", "date")
    earlier = date(2024, 1, 15)
    assert sorted(found) == [("a1c", 7.1, date(2024, 3, 10)), ("a1c", 8.4, earlier), ("ldl", 140, earlier)]


def test_a_collapsed_row_with_a_gap_gets_no_date():
    assert values("Test 02/20/24 01/15/24 11/30/23\nA1c 7.1 8.4", "value", "date", "when") == [
        (7.1, None, "earlier"), (8.4, None, "earlier"),
    ]  # fmt: skip


def test_a_users_own_measurement(tmp_path):
    lexicon = tmp_path / "site.toml"
    lexicon.write_text(
        '[measurements.lipase]\nnames = "lipase | lps"\nunits."U/L" = {}\nunits."ukat/L" = { factor = 60 }\n'
    )
    found = values("LPS <3 ukat/L. Lipase 1,450 U/L (13-60).", "comparator", "standard_value", lexicon=lexicon)
    assert found == [("<", 180), (None, 1450)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("on 2023-11-05", (date(2023, 11, 5), "day")),
        ("on 25/12/23", (date(2023, 12, 25), "day")),
        ("on March 3rd, 2021", (date(2021, 3, 3), "day")),
        ("on 3-Mar-98", (date(1998, 3, 3), "day")),
        ("in 6/2019", (date(2019, 6, 1), "month")),
        ("since November", (date(2023, 11, 1), "month")),
        ("in 1999", (date(1999, 1, 1), "year")),
        ("yesterday", (date(2024, 3, 9), "day")),
        ("two weeks ago", (date(2024, 2, 25), "day")),
        ("5/12 ago", (date(2023, 10, 1), "month")),
        ("in 3 days", (date(2024, 3, 13), "day")),
        ("on 03/04/2023", (None, None)),
    ],
)
def test_dates(text, expected):
    assert find_dates(note(f"It was {text}.")).select("date", "date_precision").rows() == [expected]


def test_the_order_of_day_and_month_comes_from_the_note_or_the_setting():
    assert find_dates(note("On 03/04/2023 and 25/04/2023."))["date"][0] == date(2023, 4, 3)
    assert find_dates(note("On 03/04/2023."), settings=ReadSettings(date_order="month-first"))["date"][0] == date(
        2023, 3, 4
    )


def test_doses_and_grades_are_not_dates():
    assert find_dates(note("Strength 5/5, murmur 2/6, metformin 2000 mg.")).is_empty()


def test_a_long_or_wide_table_is_read_to_its_end():
    days = [date(2023, 1, 1) + timedelta(day) for day in range(150)]
    long = "Date A1c LDL\n" + "".join(f"{day} 7.1 120\n" for day in days)
    assert values(long, "date", names=["ldl"]) == [(day,) for day in days]
    wide = "\t".join(["Test", *map(str, days[:40])]) + "\nLDL" + "\t120" * 40
    assert values(wide, "date") == [(day,) for day in days[:40]]


def test_a_value_or_a_date_may_be_wrapped_over_two_lines():
    lead = "She came back to see us about her blood tests, and the LDL was"
    assert values(f"{lead} less than\n70 at the time.", "comparator", "value") == [("<", 70)]
    assert values(f"{lead} 130 on May 17,\n2019 at the time.", "date") == [(date(2019, 5, 17),)]
    assert find_dates(note("Room 3\nMay 5, 2020"))["date"].to_list() == [date(2020, 5, 5)]


@pytest.mark.parametrize("name", ["CRP", "crp", "Calcium", "INR", "Lp(a)"])
def test_a_new_measurement_may_have_a_name_that_the_word_lists_know_in_another_case(name):
    assert values(f"{name} 12, albumin 4.", names=[name]) == [(name, 12)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("T-score -2.7", [(None, -2.7, None)]),
        ("T-score: −2.7", [(None, -2.7, None)]),
        ("T-score was < -2.5", [("<", -2.5, None)]),
        ("T-score -1 to 0.5", [(None, -1, 0.5)]),
        ("T-score -1.5 to -2", [(None, -1.5, None), (None, -2, None)]),
        ("T-score - 1.2", [(None, 1.2, None)]),
        ("Date        T-score  BMI\n2024-01-15  -2.7     31", [(None, -2.7, None)]),
    ],
)
def test_a_minus_sign_is_kept(text, expected):
    assert values(text, "comparator", "value", "second_value", names=["T-score"]) == expected


def test_a_dash_is_no_sign_where_a_value_cannot_be_negative():
    assert values("LDL -130", "value", "evidence") == [(130, "130")]


def test_a_number_is_not_cut_short_nor_given_its_neighbours_unit():
    assert values("TSH 0,015. Weight 7 lb 8 oz.") == [("tsh", 0.015), ("weight", 7)]


@pytest.mark.parametrize(
    ("today", "text", "expected"),
    [
        ("2024-03-10", "last April", date(2023, 4, 1)),
        ("2024-03-10", "last March", date(2023, 3, 1)),
        ("2024-03-10", "since March", date(2024, 3, 1)),
        ("2024-03-10", "since March 20", date(2023, 3, 20)),
        ("2024-03-10", "on April 5", date(2024, 4, 5)),
        ("2024-03-10", "on April 15", date(2023, 4, 15)),
        ("2023-12-20", "on January 5", date(2024, 1, 5)),
    ],
)
def test_a_missing_year_is_in_the_past_or_up_to_a_month_ahead(today, text, expected):
    assert find_dates(note(text).with_columns(date=pl.lit(today)))["date"].to_list() == [expected]


def test_only_the_notes_own_day_shows_the_order_and_not_its_anniversary():
    settings = ReadSettings(date_order="month-first")
    assert find_dates(note("On 10/03/2019."), settings=settings)["date"][0] == date(2019, 10, 3)
    assert find_dates(note("On 10/03/24."), settings=settings)["date"][0] == date(2024, 3, 10)


@pytest.mark.parametrize(
    ("written", "expected"),
    [("31stMarch", "2020-03-31"), ("1stFeb 2019", "2019-02-01"), ("2nd September 2019", "2019-09-02")],
)
def test_a_month_may_follow_the_days_ending_without_a_space(written, expected):
    notes = pl.DataFrame({"note_id": ["1"], "date": ["2020-06-01"], "text": [f"Seen on {written}."]})
    assert list(map(str, find_dates(notes)["date"])) == [expected]
