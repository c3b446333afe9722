import base64
import json

import polars as pl
import pytest
from records.sample import everyone

from chart2model.errors import DataError
from chart2model.records.opening import open_records

SUBJECT = {"subject": {"reference": "Patient/p"}}


def concept(*codes):
    return {"coding": [{"system": "http://loinc.org", "code": code} for code in codes]}


def export(folder, *resources):
    lines = [{"resourceType": "Patient", "id": "p"}, *resources]
    (folder / "anything.ndjson").write_text("".join(json.dumps(line) + "\r\n" for line in lines))
    return open_records(folder)


def observation(**fields):
    return {"resourceType": "Observation", "code": concept("1"), "effectiveDateTime": "2020-03-01", **SUBJECT, **fields}


def value(records, date="2020-03-01", purpose="phenotype", **feature):
    return everyone(records, {"x": {"codes": ["LOINC:*"], **feature}}, date, purpose=purpose).columns.item()


def test_several_codings_are_one_event_on_the_day_as_written(tmp_path):
    records = export(tmp_path, observation(code=concept("1", "2"), effectiveDateTime="2020-03-01T23:30:00-08:00"))
    assert value(records, window=[0, 0]) == value(records, codes=["LOINC:2"]) == 1


def test_references_in_every_form(tmp_path):
    forms = ["https://example.org/fhir/Patient/p", "Patient/p/_history/2", "urn:uuid:p", "Patient/q"]
    assert value(export(tmp_path, *(observation(subject={"reference": form}) for form in forms))) == 3


def test_what_did_not_happen_is_left_out(tmp_path):
    refuted = {"verificationStatus": {"coding": [{"code": "refuted"}]}, "onsetDateTime": "2020-01-01"}
    records = export(
        tmp_path,
        observation(status="entered-in-error"),
        observation(status="cancelled"),
        observation(id="gone"),
        {"resourceType": "Condition", "code": concept("1"), **SUBJECT, **refuted},
        {"resourceType": "Bundle", "entry": [{"request": {"method": "DELETE", "url": "Observation/gone"}}]},
        {"resourceType": "OperationOutcome"},
        {"eventId": "kickoff"},
    )
    assert records.counts["events"] == 0
    assert records.account.left_out["Observation"] == {"deleted": 1, "entered-in-error": 1, "cancelled": 1}
    assert "partial" in "".join(records.account.lines())


def test_the_later_version_is_kept(tmp_path):
    versions = [("2020-05-01T09:00:00.5-05:00", 2), ("2020-05-01T12:00:00Z", 1)]
    copies = [observation(id="o", meta={"lastUpdated": at}, valueQuantity={"value": n}) for at, n in versions]
    assert value(export(tmp_path, *copies), summary="sum") == 2


def test_a_year_is_not_the_first_of_january(tmp_path):
    records = export(tmp_path, observation(effectiveDateTime="2019"))
    assert value(records, "2019-01-01", window=[-5, 5]) == value(records, "2019-06-01", "prognosis") == 0
    assert value(records, "2019-12-31", window=[-364, 0]) == 1


def test_a_result_is_known_when_it_is_issued(tmp_path):
    records = export(tmp_path, observation(issued="2020-03-03T08:00:00Z"))
    assert [value(records, day, "prognosis") for day in ("2020-03-02", "2020-03-03")] == [0, 1]


def test_an_old_condition_is_known_from_the_visit_that_recorded_it(tmp_path):
    visit = {"resourceType": "Encounter", "id": "v", "class": {"code": "AMB"}, "period": {"start": "2020-03-01"}}
    condition = {"resourceType": "Condition", "code": concept("1"), "onsetDateTime": "2015-01-01"}
    records = export(tmp_path, visit | SUBJECT, condition | SUBJECT | {"encounter": {"reference": "Encounter/v"}})
    assert [value(records, day, "prognosis") for day in ("2020-02-29", "2020-03-01")] == [0, 1]


def test_components_comparators_and_limits(tmp_path):
    part = {
        "code": concept("2"),
        "valueQuantity": {"value": 200, "comparator": "<"},
        "referenceRange": [{"high": {"value": 60}}],
    }
    records = export(tmp_path, observation(component=[part]))
    assert value(records, summary="any", per="upper_limit", at_least=3) is None
    assert value(records, summary="any", per="upper_limit", at_least=4) == 0


def test_a_drug_by_reference(tmp_path):
    def order(reference, **fields):
        drug = {"medicationReference": {"reference": reference}, "authoredOn": "2020-01-01"}
        return {**fields, **drug, **SUBJECT, "resourceType": "MedicationRequest"}

    drug = {"resourceType": "Medication", "id": "m", "code": concept("1")}
    inside = drug | {"code": concept("2")}
    records = export(
        tmp_path, order("Medication/m"), order("#m", contained=[inside]), order("Medication/m", doNotPerform=True), drug
    )
    assert records.codes().select("code", "events").rows() == [("1", 1), ("2", 1)]


def test_notes(tmp_path):
    def inline(text, kind="text/plain", charset="utf-8"):
        return {"contentType": f"{kind}; charset={charset}", "data": base64.b64encode(text.encode(charset)).decode()}

    def document(name, *attachments):
        content = [{"attachment": each} for each in attachments]
        return {"resourceType": "DocumentReference", "id": name, "date": "2020-03-01", "content": content, **SUBJECT}

    def report(name, text):
        return observation(resourceType="DiagnosticReport", id=name, presentedForm=[inline(text)])

    records = export(
        tmp_path,
        document("a", inline("<b>x</b>", "text/html"), inline("Fièvre", charset="iso-8859-1")),
        document("b", inline("<style>p{}</style>No &lt;fever&gt;", "text/html")),
        document("c", {"url": "https://example.org/Binary/1"}),
        document("d", inline("%PDF", "application/pdf")),
        report("e", "Fièvre"),
        report("f", "Clear lungs"),
    )
    assert sorted(pl.concat(records.notes())["text"]) == ["Clear lungs", "Fièvre", "No <fever>"]
    assert sum(records.account.left_out["DocumentReference"].values()) == 2


@pytest.mark.parametrize(
    "line", ['{"resourceType": "Observation", "code": {"text": "SECRET', '{"resourceType": "Device", "SECRET']
)
def test_a_cut_line_is_refused_and_not_quoted(tmp_path, line):
    (tmp_path / "cut.ndjson").write_text(json.dumps(observation()) + "\n" + line)
    with pytest.raises(DataError, match="line 2") as caught:
        export(tmp_path)
    assert "SECRET" not in str(caught.value)


def test_a_group_is_not_the_patient_with_its_id(tmp_path):
    assert value(export(tmp_path, observation(), observation(subject={"reference": "Group/p"}))) == 1


def test_what_was_only_proposed_prepared_or_suspected_in_error(tmp_path):
    drug = {"medicationCodeableConcept": concept("1"), "authoredOn": "2020", "whenPrepared": "2020", **SUBJECT}
    refuted = {"verificationStatus": {"coding": [{"code": "local"}, {"code": "refuted"}]}, "recordedDate": "2020"}
    records = export(
        tmp_path,
        {"resourceType": "MedicationRequest", "intent": "proposal", **drug},
        {"resourceType": "MedicationDispense", "status": "on-hold", **drug},
        {"resourceType": "Condition", "code": concept("1"), **SUBJECT, **refuted},
    )
    assert records.counts["events"] == 0


@pytest.mark.parametrize(("unit", "days"), [("min", 1), ("h", 2), ("mo", 1440)])
def test_the_unit_of_a_supply(tmp_path, unit, days):
    drug = {"medicationCodeableConcept": concept("1"), "whenHandedOver": "2020-01-01", **SUBJECT}
    dispensed = {"resourceType": "MedicationDispense", "daysSupply": {"value": 48, "code": unit}, **drug}
    assert value(export(tmp_path, dispensed), summary="days_covered") == days
