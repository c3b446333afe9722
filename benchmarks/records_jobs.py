"""Records and features. Each run starts with an empty cache, so it includes reading the records into shards."""

from functools import partial

import records_input as inputs
from harness import Job, Peer


def pandas(function, name="pandas"):
    return Peer(name, "Python", f"records_peers.{function}()", "import records_peers")


def features(what, make, large, unit, out="features.npz", peer="every_code"):
    command, work = f"features study.toml --out {out}", f"c2m.build_study_features('study.toml', '{out}')"
    return Job(f"`features`, {what}", make, large, unit, command, work, peer=pandas(peer))


def describe(name, format, large, peer=None):
    make, work = partial(inputs.hospital, format=format), "c2m.open_records('records').codes()"
    return Job(f"`records describe`, {name}", make, large, "patients", "records describe records", work, peer=peer)


JOBS = [
    features("2,000 codes, Parquet", inputs.every_code, 100_000, "patients"),
    features("2,000 codes, CSV", partial(inputs.every_code, suffix="csv"), 50_000, "patients"),
    features("50,000 codes", partial(inputs.every_code, kinds=50_000), 30_000, "patients"),
    features("300 code lists", inputs.code_lists, 50_000, "patients", "features.parquet", "code_lists"),
    features("one patient, 522 index dates", inputs.one_patient, 1_000_000, "events"),
    describe("CSV", "plain", 40_000),
    describe("OMOP", "omop", 40_000),
    describe("MEDS", "meds", 40_000),
    describe("Sentinel in SAS", "sentinel", 40_000),
    describe("FHIR", "fhir", 20_000, pandas("read_fhir", "json and pandas, reading only")),
    Job(
        "`open_records`, OMOP in PostgreSQL (without the server’s time)",
        partial(inputs.hospital, format="omop"),
        40_000,
        "patients",
        setup="from records_input import in_postgresql; url = in_postgresql()",
        work="c2m.open_records(url)",
    ),
    Job(
        "`records simulate`",
        lambda folder, size: (folder / "size").write_text(str(size)),
        30_000,
        "patients",
        work="c2m.simulate_hospital('hospital', int(open('size').read()))",
    ),
    Job(
        "`records concepts`",
        inputs.articles,
        200_000,
        "words",
        command="records concepts articles --vocabulary vocabulary.csv --out concepts.csv",
        work="c2m.mine_concepts(['articles'], 'concepts.csv', vocabulary='vocabulary.csv')",
    ),
    Job(
        "`run` on records and notes",
        inputs.hospital,
        20_000,
        "patients",
        command="run heart-disease.toml --out results",
        work="c2m.run('heart-disease.toml', 'results')",
        small=1000,
    ),
    Job(
        "`predict` on records and notes",
        inputs.hospital_and_model,
        30_000,
        "patients",
        command="predict first/results/model.json records --out risks.csv",
        work="c2m.predict('first/results/model.json', 'records')",
    ),
]
