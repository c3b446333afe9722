import datetime

import polars as pl
from records.sample import everyone

from chart2model.records.opening import open_records
from chart2model.study.records_features import build_study_features


def test_the_standard_s_own_columns_and_metadata(tmp_path):
    def at(day, hour=0):
        return datetime.datetime(2020, 3, day, hour)

    rows = [
        (None, "Gender/M", None),
        (None, "RACE//X", None),
        (at(1), "HOSPITAL_ADMISSION//URGENT", None),
        (at(2, 8), "LAB//1//mg/dL", 9.0),
        (at(2, 9), "LAB//1//mg/dL", 1.2),
        (at(2, 7), "LAB//1//g/L", 0.5),
        (at(4), "HOSPITAL_DISCHARGE//HOME", None),
    ]
    schema = {"time": pl.Datetime("us"), "code": pl.String, "numeric_value": pl.Float32}
    data = pl.DataFrame(rows, schema, orient="row").with_columns(subject_id=2**60 + 1)
    data.write_parquet(tmp_path / "data" / "train" / "0.parquet", mkdir=True)
    parents = pl.DataFrame({"code": ["LAB//1//mg/dL"], "parent_codes": [["LOINC/2160-0"]]})
    parents.write_parquet(tmp_path / "metadata" / "codes.parquet", mkdir=True)
    records = open_records(tmp_path)
    features = {
        "standard": ["sex", "length_of_stay"],
        "last": {"codes": ["LOINC:2160-0"], "summary": "last"},
        "first": {"codes": ["MEDS:LAB//1//*"], "summary": "first", "unit": "mg/dL"},
    }
    assert everyone(records, features, "2020-03-02").columns.rows() == [("male", 3, 1.2, 50)]
    assert records.account.left_out == {"data": {"no date": 1}}
    labels = data.tail(1).select("subject_id", prediction_time="time")
    built = build_study_features({"features": features}, records=records, cohort=labels)
    assert built.rows.select("patient_id", "index_date").rows() == [(str(2**60 + 1), datetime.date(2020, 3, 4))]
