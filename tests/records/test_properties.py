"""Whatever is written as a code, a date, a value or a resource, it is read rightly or refused."""

import base64
import datetime
import json
import math
import tempfile
from contextlib import suppress
from pathlib import Path

import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from chart2model.errors import DataError
from chart2model.features.conditions import parse_condition
from chart2model.features.units import conversion
from chart2model.records import cells
from chart2model.records.catalogue import Catalogue
from chart2model.records.code_lists import patterns
from chart2model.records.fhir_fields import FIELDS
from chart2model.records.html_text import html_text
from chart2model.records.opening import open_records
from chart2model.tables.dates import read_dates
from chart2model.tables.read import read_table


def glued(*pieces, most=8):
    return st.lists(st.sampled_from(pieces), max_size=most).map("".join)


def table_of(cells):
    return read_table(pl.DataFrame({"x": cells}, {"x": pl.String}))


CODES = glued(*"EV019.-* :|/%\\[(\0é", "ICD10:", "ICD9:", "NDC:", "READ:", "VISIT:", "http://loinc.org|", "\U0010ffff")


@given(
    st.lists(CODES.map("ICD10:{}".format) | CODES, max_size=8),
    st.lists(CODES.map("ICD10:{}".format) | CODES, max_size=4),
)
def test_a_code_matches_what_equals_it_or_starts_with_it(recorded, wanted):
    def valid(codes):
        for code in codes:
            with suppress(ValueError):
                yield patterns([code]).row(0)

    held, asked = list(valid(recorded)), list(valid(wanted))
    codings = patterns([code for code, *_ in held]).with_columns(code="key").with_row_index("kind")
    catalogue, codes = Catalogue(codings.select("kind"), codings), [code for code, *_ in asked]
    assert catalogue.kinds_of(codes)["kind"].to_list() == [
        kind
        for kind, (_, system, key, _) in enumerate(held)
        if any(system == own and (key.startswith(start) if prefix else key == start) for _, own, start, prefix in asked)
    ]
    catalogue.near_misses(codes)


DAYS = st.dates(datetime.date(1000, 1, 1))
TIMES = st.sampled_from(["", "T23:59:59", " 08:30", " 8:30 PM", "T00:00:00.123+05:30", " 23:00:00Z"])


@given(st.lists(st.tuples(glued(" ", most=2), DAYS, TIMES, glued(" ", most=2)), min_size=1, max_size=3))
@example([(" ", datetime.date(2020, 3, 14), "", "")])
def test_a_day_is_read_as_it_is_written(parts):
    assert cells.dates(table_of(["".join(map(str, each)) for each in parts]), "x").to_list() == [p[1] for p in parts]


@given(glued("2020", "-", "-03-", "14", "1", "0", "+", " ", "/", "Mar", "2020-03-14"))
@example("2020-03-141")
def test_the_quick_reading_of_dates_accepts_nothing_more(text):
    def outcome(read):
        with suppress(DataError):
            return read(table_of([text]), "x").to_list()

    assert outcome(cells.dates) == outcome(read_dates)


@given(st.sampled_from(["", "<", "<= ", "≥", "="]), st.floats(-1e9, 1e9), st.sampled_from(["", " mg/dL", " "]))
def test_a_result_keeps_its_number_and_its_bound(sign, number, unit):
    found = cells.results(table_of([f"{sign}{number:.2f}{unit}", "positive"]), "x")
    assert found["value"].to_list() == [float(f"{number:.2f}"), None]
    assert found.get("comparator", [None])[0] == {"<": -2, "<= ": -1, "≥": 1}.get(sign)


@given(st.lists(glued(*"0159.,-+<>=%e '５٣", "e999", "inf", "nan", "mg/dL", "neg"), min_size=1, max_size=3))
def test_any_result_is_a_finite_number_or_none(texts):
    with suppress(DataError):
        assert all(value is None or math.isfinite(value) for value in cells.numbers(table_of(texts), "x"))


UNITS = glued("m", "g", "mol", "/", "L", "dL", "10*", "9", "999", "{", "}", "%", "Cel", "degF", "U", "kat", most=4)


@given(UNITS, UNITS)
def test_a_conversion_and_its_inverse_cancel(unit, other):
    there, back = conversion(unit, other, ["2345-7"]), conversion(other, unit, ["2345-7"])
    assert (there is None) == (back is None)
    assert there is None or (7 * there[0] + there[1]) * back[0] + back[1] == pytest.approx(7)


@given(glued(*"a1 <>=!≥'\".-\n"))
def test_a_condition_is_understood_or_refused(text):
    with suppress(ValueError):
        name, sign, operand = parse_condition(text)
        assert name.strip() and bool(sign) == bool(operand)


@given(glued("<p", "<![x", "<!--", "-->", "<script>", "</", ">", "='", "&#", "9" * 5000, "&#xd800;", "&lt;", "a", " "))
def test_any_html_gives_text(page):
    assert html_text("Fever " + page).encode().startswith(b"Fever ")


TEXTS = st.sampled_from(
    [
        *(
            "",
            "p",
            "Patient/p",
            "#p",
            "<5",
            "٣",
            "1e999",
            "\x1e\x1f",
            "d",
            "IMP",
            "DELETE",
            "http://loinc.org",
            "refuted",
        ),
        *("text/plain", "text/html", "text/plain; charset=utf-7", "text/plain;charset=utf-16", "=", "/w==", "KzJBQS0="),
        base64.b64encode(b"<p>hives").decode(),
    ]
)
DATES = st.sampled_from(["2020", "2020-02", "2020-02-29T23:00:00Z", "9999-12-31", "0001-01-01", "2020-01-01T99:99", ""])


def values_of(name, kind):
    if isinstance(kind, pl.Struct):
        return st.fixed_dictionaries({}, optional={f.name: values_of(f.name, f.dtype) for f in kind.fields})
    if isinstance(kind, pl.List):
        return st.lists(values_of(name, kind.inner) | st.none(), max_size=2)
    if kind == pl.String:
        dated = name in ("start", "end", "issued", "authoredOn", "date") or any(
            part in name for part in ("Date", "when", "Instant")
        )
        return DATES if dated else st.just("Patient/p") | TEXTS if name == "reference" else TEXTS
    return st.booleans() if kind == pl.Boolean else st.sampled_from([0, -1, 0.5, 1e300, 2**31])


RESOURCES = st.one_of(
    values_of("", pl.Struct(fields)).map(lambda own, kind=kind: own | {"resourceType": kind})
    for kind, fields in FIELDS.items()
)


@settings(max_examples=max(settings().max_examples // 6, 1))
@given(st.lists(RESOURCES, min_size=1, max_size=6))
@example([{"resourceType": "Observation", "valueString": "٣"}])
def test_any_resources_are_read_or_refused(resources):
    with tempfile.TemporaryDirectory() as folder, suppress(DataError):
        lines = [{"resourceType": "Patient", "id": "p"}]
        lines += [each | {"subject": {"reference": "Patient/p"}} for each in resources]
        Path(folder, "all.ndjson").write_text("\n".join(map(json.dumps, lines)))
        records = open_records(folder, cache=Path(folder, ".cache"))
        assert sum(shard.events.height for shard in records) == records.counts["events"]
        assert sum(notes.height for notes in records.notes()) == records.counts["notes"]
