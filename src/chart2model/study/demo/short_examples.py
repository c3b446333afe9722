"""The examples that are one run of a study."""

from chart2model.report.publishing.folder import publish
from chart2model.simulate.heart_attacks import heart_attack_table
from chart2model.simulate.hospital import simulate_hospital
from chart2model.study.demo.tour import Tour
from chart2model.study.results import Results
from chart2model.study.run import run
from chart2model.tables.files import write_files
from chart2model.tables.write import table_bytes

PATIENTS = 8000


def pancreatitis(tour: Tour) -> Results:
    tour.step("A rule for acute pancreatitis: the code, and lipase at least 3 times the upper limit of normal")
    simulate_hospital(tour.folder / "hospital", PATIENTS)
    results = run(tour.study, tour.folder)
    rule, rows = results.findings.explanation.rule, results.findings.rows
    assert rule
    tour.say(f"Of {len(rows):,} patients with the code, {rows.outcome.mean():.0%} had pancreatitis.", rule.summary)
    tour.close({})
    return results


def heart(tour: Tour) -> Results:
    tour.step("A Cox model of heart disease in diabetes, with smoking, A1c and blood pressure read from the notes")
    simulate_hospital(tour.folder / "hospital", PATIENTS)
    return _risk_model(tour)


def table(tour: Tour) -> Results:
    tour.step("A logistic model of death after a heart attack, from one table")
    tables = {
        tour.folder / "synthetic-patients.csv": heart_attack_table(4000, seed=1),
        tour.folder / "synthetic-new-patients.csv": heart_attack_table(1500, seed=2, first_id=4001),
    }
    write_files({path: table_bytes(patients, path) for path, patients in tables.items()})
    return _risk_model(tour)


def _risk_model(tour: Tour) -> Results:
    results = run(tour.study, tour.folder)
    tour.say(*results.findings.summary)
    publish(results.model, tour.folder / "published")
    tour.close({"published/calculator.html": "one patient’s risk", "published/nomogram.svg": "the same, on paper"})
    return results
