import pytest
from records.sample import EVENTS, build

from chart2model.errors import UserError
from chart2model.features.mining import mine_concepts

ARTICLES = {
    "one.txt": "Patients often have hives and shortness of breath. Give epinephrine at once. "
    "All may have low blood pressure.",
    "two.html": "<h1>Symptoms</h1><ul><li>Urticaria</li><li>Shortness of breath</li></ul>"
    "<p>Epinephrine is the treatment. All patients with low blood pressure need it.</p><script>peanuts</script>",
    "three.md": "Hives are common in patients. Peanuts are a cause.",
}
TERMS = [
    ("C1", "Urticaria", "T047"),
    ("C1", "Hives", "T047"),
    ("C1", "Nettle rash", "T047"),
    ("C1", "Urticaria, NOS", "T047"),
    ("C2", "Hives", "T184"),
    ("C3", "Epinephrine", "T121"),
    ("C4", "Blood pressure", "T033"),
    ("C5", "Low blood pressure", "T033"),
    ("C6", "ALL", "T191"),
    ("C7", "Peanut", "T121"),
    ("C8", "Breath", "T039"),
]


@pytest.fixture
def articles(tmp_path):
    (tmp_path / "articles").mkdir()
    for name, text in ARTICLES.items():
        (tmp_path / "articles" / name).write_text(text)
    return [tmp_path / "articles"]


def umls(folder):
    (folder / "MRSTY.RRF").write_text("".join(f"{id}|{kind}|||||\n" for id, _, kind in TERMS))
    (folder / "MRCONSO.RRF").write_text("".join(f"{id}|ENG{'|' * 13}{term}|0|N||\n" for id, term, _ in TERMS))
    return folder / "MRCONSO.RRF"


def omop(folder):
    first = {id: (term, kind) for id, term, kind in reversed(TERMS)}
    rows = (f"{id[1]}\t{term}\t{'Metadata' if kind == 'T039' else 'Condition'}\n" for id, (term, kind) in first.items())
    (folder / "CONCEPT.csv").write_text("concept_id\tconcept_name\tdomain_id\n" + "".join(rows))
    synonyms = "".join(f"{id[1]}\t{term}\n" for id, term, _ in TERMS)
    (folder / "CONCEPT_SYNONYM.csv").write_text("concept_id\tconcept_synonym_name\n" + synonyms)
    return folder / "CONCEPT.csv"


def obo(folder):
    stanzas = (
        f"[Term]\nid: {id}\n" + "".join(f'synonym: "{term}" EXACT []\n' for own, term, _ in TERMS if own == id)
        for id in dict.fromkeys(id for id, _, _ in TERMS)
    )
    (folder / "terms.obo").write_text("format-version: 1.2\n\n" + "\n".join(stanzas) + "is_obsolete: true\n")
    return folder / "terms.obo"


@pytest.mark.parametrize("vocabulary", [umls, omop, obo])
def test_with_a_vocabulary(articles, tmp_path, vocabulary):
    found = mine_concepts(articles, vocabulary=vocabulary(tmp_path))
    assert found.drop("id").rows() == [
        ("hives", "hives", 3),
        ("hives", "nettle rash", 3),
        ("hives", "urticaria", 3),
        ("epinephrine", "epinephrine", 2),
        ("low blood pressure", "low blood pressure", 2),
    ]


def test_without_one_and_on_to_features(articles, tmp_path):
    found = mine_concepts(articles, tmp_path / "terms.csv")
    assert found["concept"].to_list() == ["epinephrine", "hives", "low blood pressure", "shortness of breath"]
    notes = "note_id,patient_id,date,text; a,1,2020-03-10,Hives. More hives. No shortness of breath."
    built = build(tmp_path, {"afep": {"concepts": str(tmp_path / "terms.csv")}}, EVENTS, notes=notes)
    assert built.columns.row(0, named=True) == {f"afep:{name}": 2 * (name == "hives") for name in found["concept"]}
    with pytest.raises(UserError, match="may have been edited"):
        mine_concepts(articles, tmp_path / "terms.csv")
