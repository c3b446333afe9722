"""Features equal those of a slow, obvious implementation, on generated records in any order."""

import datetime
import statistics
from random import Random

import polars as pl
import pytest

from chart2model.study.records_features import build_study_features

START = datetime.date(2020, 1, 1)
CODES = ["A10", "A11", "A20", "B10"]
WINDOWS = [(-10, 0), (-3, -1), (0, 0), (-40, -5)]
OF_VALUES = {
    "first": lambda values: values[0],
    "last": lambda values: values[-1],
    "min": min,
    "max": max,
    "mean": statistics.mean,
    "median": statistics.median,
    "sum": sum,
    "sd": lambda values: statistics.stdev(values) if len(values) > 1 else None,
    "change": lambda values: values[-1] - values[0] if len(values) > 1 else None,
}
SUMMARIES = ["count", "any", "days", *OF_VALUES]


def obvious(events, row, prefix, window, summary, prognosis):
    patient, index = row
    own = [
        (date, value)
        for who, date, known, code, value in events
        if who == patient
        and code.startswith(prefix)
        and window[0] <= (date - index).days <= window[1]
        and not (prognosis and known and known > index)
    ]
    dates = [date for date, _ in own]
    if summary in OF_VALUES:
        values = [value for _, value in sorted(each for each in own if each[1] is not None)]
        return OF_VALUES[summary](values) if values else None
    if summary.startswith("days_since"):
        return (index - (min if summary.endswith("first") else max)(dates)).days if own else None
    return {"count": len(own), "any": int(bool(own)), "days": len(set(dates))}[summary]


@pytest.mark.parametrize("seed", range(6))
def test_every_summary(seed, monkeypatch):
    monkeypatch.setattr("chart2model.records.ingest.PATIENTS_IN_A_SHARD", 5)
    monkeypatch.setattr("chart2model.features.pairing.PAIRS_AT_A_TIME", 150 if seed == 5 else 10_000)
    random, prognosis = Random(seed), seed % 2 == 1

    def day():
        return START + datetime.timedelta(random.randrange(30))

    def maybe(value):
        return value if random.random() < 0.6 else None

    events = [
        (f"p{random.randrange(12)}", day(), maybe(day()), random.choice(CODES), maybe(random.randrange(-5, 9) / 2))
        for _ in range(random.choice([40, 600]))
    ]
    patients = [f"p{number}" for number in range(14)]
    rows = (
        [(patient, day()) for patient in patients]
        if seed < 2
        else [(random.choice(patients), day()) for _ in range(25)]
    )
    rows = list(dict.fromkeys(rows))
    windows = WINDOWS if prognosis else [*WINDOWS, (-2, 6), (1, 50)]
    named = {
        f"{prefix}{window}{summary}": (prefix, window, summary)
        for prefix in ("A1", "Z", "A")
        for window in windows
        for summary in [*SUMMARIES, "days_since_first", "days_since_last"]
    }
    features = {
        name: {"codes": [f"ICD10:{own[0]}*"], "window": own[1], "summary": own[2]} for name, own in named.items()
    }
    features["h"] = {"every_code": True, "windows": windows, "summaries": SUMMARIES, "min_patients": 1}
    frame = pl.DataFrame(events, ["patient_id", "date", "known_date", "code", "value"], orient="row")
    built = build_study_features(
        {"purpose": "prognosis" if prognosis else "phenotype", "features": features},
        records={
            "patients": pl.DataFrame({"patient_id": patients}),
            "events": frame.with_columns(system=pl.lit("ICD10")),
        },
        cohort=pl.DataFrame(rows, ["patient_id", "index_date"], orient="row"),
    ).to_frame()
    frequent = {f"h:ICD10:{c}:{s}:{a}..{b}": (c, (a, b), s) for c in CODES for a, b in windows for s in SUMMARIES}
    assert built.select("patient_id", "index_date").rows() == rows
    for name, own in (named | frequent).items():
        assert built[name].to_list() == pytest.approx([obvious(events, row, *own, prognosis) for row in rows]), name
