"""FHIR's data types, as expressions."""

import polars as pl

BETWEEN_CODINGS, WITHIN_CODING = "\x1e", "\x1f"
DAYS_IN = {"h": 1 / 24, "d": 1.0, "w": 7.0, "mo": 30.0, "a": 365.0, "y": 365.0}


def target(reference: pl.Expr) -> pl.Expr:
    """The id in `Patient/1`, an absolute address, `Patient/1/_history/2`, `urn:uuid:1` or `#1`."""
    return reference.struct["reference"].str.replace(r"/_history/.*", "").str.extract(r"([^/:#]+)$")


def patient(reference: pl.Expr) -> pl.Expr:
    """A subject may also be a group, a device or a place, whose id can equal a patient's."""
    other = reference.struct["reference"].str.contains(r"(?:^|/)(?:Group|Device|Location|Practitioner)/")
    return pl.when(~other).then(target(reference))


def first_day(text: pl.Expr) -> pl.Expr:
    """The day as written, since turning it to UTC would move an evening's events to the next day."""
    day = (text.str.slice(0, 10) + "-01-01").str.slice(0, 10).str.to_date("%Y-%m-%d", strict=False)
    return pl.when(~text.str.starts_with("0") & (text != "")).then(day)


def is_date(text: pl.Expr) -> pl.Expr:
    written = text.str.contains(r"^[1-9]\d{3}(?:-\d\d(?:-\d\d(?:[T ].*)?)?)?$") & first_day(text).is_not_null()
    return written | (text == "") | text.str.starts_with("0001-01-01")  # as some servers write no date


def last_day(text: pl.Expr) -> pl.Expr:
    length = text.str.len_bytes()
    year_end = pl.when(length == 4).then(first_day(text + "-12-31"))
    return pl.coalesce(year_end, pl.when(length == 7).then(first_day(text).dt.month_end()), first_day(text))


def middle_day(text: pl.Expr) -> pl.Expr:
    length = text.str.len_bytes()
    return first_day(pl.when(length == 4).then(text + "-07").when(length == 7).then(text + "-15").otherwise(text))


def codings(concept: pl.Expr) -> pl.Expr:
    """All of a CodeableConcept's codings as one text. One that has only text is in the system TEXT."""
    coding = pl.element().struct
    each = pl.concat_str(coding["system"].fill_null("SOURCE"), coding["code"], separator=WITHIN_CODING)
    joined = concept.struct["coding"].list.eval(each).list.join(BETWEEN_CODINGS).replace("", None)
    return pl.coalesce(joined, pl.lit(f"TEXT{WITHIN_CODING}") + concept.struct["text"])


def wording(concept: pl.Expr) -> pl.Expr:
    coding = concept.struct["coding"].list.first().struct
    return pl.coalesce(coding["display"], concept.struct["text"], coding["code"])


def days(duration: pl.Expr) -> pl.Expr:
    unit = pl.coalesce(duration.struct["code"], duration.struct["unit"], pl.lit("d")).str.to_lowercase()
    unit = unit.str.extract("^(mo|[hdway])")  # "min" is not a month
    return duration.struct["value"] * unit.replace_strict(DAYS_IN, default=None, return_dtype=pl.Float64)
