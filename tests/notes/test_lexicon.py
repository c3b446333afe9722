"""A site's changes to the word lists."""

import polars as pl
import pytest

from chart2model import UserError
from chart2model.text import find_measurements, find_mentions


def test_a_site_can_add_and_remove_cues_also_by_note_type(tmp_path):
    lexicon = tmp_path / "site.toml"
    lexicon.write_text(
        '[cues.negation]\nadd = ["kein", "(nil)"]\nremove = "denies"\n'
        '[note_types.radiology.cues.negation]\nadd = "hazy"'
    )
    texts = ["kein rash. Denies rash", "hazy rash. (nil) rash", "hazy rash"]
    notes = pl.DataFrame({"note_id": list("abc"), "note_type": ["GP", "Radiology", "GP"], "text": texts})
    cues = find_mentions(notes, ["rash"], lexicon=lexicon)["negated_cue"]
    assert cues.to_list() == ["kein", None, "hazy", "(nil)", None]


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ("cue.negation.add = 'x'", '"cues"'),
        ("cues.negatoin.add = 'x'", '"negation"'),
        ("cues.negation.add = '(x'", "bracket"),
        ("cues.negation.add = '{yaer}'", '"year"'),
        ("cues.negation.remove = 'denies.'", "to remove"),
        ("cues.negation.lists = 'false'", "true or false"),
        ("note_types.x.cues.negation.ad = 'x'", '"add"'),
        ("limits.sytolic = 130", '"systolic"'),
        ("limits.systolic = '130'", "number"),
        ("findings.diabets.add = 'x'", '"diabetes"'),
        ("findings.diabetes.ad = 'x'", '"add"'),
        ("drugs.statins.atorvastatin = 'sortis'", '"statin"'),
        ("drugs.statin.remove = 'lipitor'", "is a category"),
        ("dates.months = ['jan']", "12 months"),
        ("dates.counts.many = 'umpteen'", "whole numbers"),
        ("measurements.ldl.units.x.factor = 0", "above 0"),
        ("macros.loop = 'a {loop}'", "uses itself"),
        ("macros.all = { from = 0, to = 9000000000 }", "200,000 phrases"),
        ("cues.negation.add = '{year} {year} {year}'", "200,000 phrases"),
        (f"dates.ago = '{'a' * 201}'", "200 characters"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named(tmp_path, content, named):
    (tmp_path / "site.toml").write_text(content)
    with pytest.raises(UserError, match=f"site.toml.*{named}"):
        find_measurements(pl.DataFrame({"note_id": ["1"], "text": ["x"]}), lexicon=tmp_path / "site.toml")
