"""Reads a batch of notes for everything that may support a risk factor."""

from collections.abc import Sequence

from chart2model.tables.settings import DateOrder
from chart2model.text.lexicon import Lexicon
from chart2model.text.measuring.finder import MeasurementFinder
from chart2model.text.note import Note
from chart2model.text.note_types import ByNoteType
from chart2model.text.passage import Hit, PassageReader, Vocabulary
from chart2model.text.risk import conditions, coronary, family, smoking, values
from chart2model.text.risk.drug_names import DrugNames
from chart2model.text.risk.medications import drug_mentions
from chart2model.text.risk.reconciliation import reconciled
from chart2model.text.risk.scene import Scene, Words
from chart2model.text.risk.setting import setting_of
from chart2model.text.risk.tags import Reading

VOCABULARIES = (
    "findings",
    "titles",
    "settings",
    "condition_words",
    "coronary_words",
    "smoking_words",
    "family_words",
    "drug_words",
)


class RiskReader:
    """A reading has the measurements that risk factors need, and those in `also_measured`."""

    def __init__(self, lexicon: Lexicon, also_measured: frozenset[str] = frozenset()) -> None:
        self.rules = ByNoteType(_Rules, lexicon, also_measured)

    def read(self, notes: Sequence[Note], date_order: DateOrder | None = None) -> list[Reading]:
        return self.rules.each(notes, lambda rules, own: rules.read(own, date_order))


class _Rules:
    def __init__(self, lexicon: Lexicon, also_measured: frozenset[str]) -> None:
        self.reader, self.drug_names = PassageReader(lexicon), DrugNames(lexicon)
        self.measurements = MeasurementFinder(lexicon, also_measured.union(values.TAGS))
        self.words = {name: Vocabulary(lexicon.groups(lexicon.tables[name])) for name in VOCABULARIES}
        self.limits = lexicon.tables["limits"]

    def read(self, notes: Sequence[Note], date_order: DateOrder | None) -> list[Reading]:
        passages = self.reader.read(notes, date_order)
        findings = [[hit for hit in hits if "none" not in hit.kinds] for hits in passages.hits(self.words["findings"])]
        drugs, measurements = passages.hits(self.drug_names.vocabulary), self.measurements.find(passages)

        def of_kind(kinds: Sequence[str]) -> list[list[int]]:
            return [[hit.sentence for hit in hits if not hit.kinds.isdisjoint(kinds)] for hits in findings]

        def around(name: str, sentences: Sequence[Sequence[int]], before: int = 0, after: int = 0) -> list[list[Hit]]:
            return passages.hits(self.words[name], passages.marked(sentences, before, after))

        measured = [
            [passage.sentence_at(each.start) for each in own if each.name in values.TAGS]
            for passage, own in zip(passages.each, measurements, strict=True)
        ]
        condition_words = around("condition_words", of_kind(tuple(conditions.FACTORS)))
        coronary_words = around("coronary_words", list(map(list.__add__, of_kind(coronary.KINDS), measured)), after=1)
        smoking_words = around("smoking_words", of_kind(smoking.KINDS), after=1)
        family_words = around("family_words", of_kind(family.KINDS), before=1)
        with_drugs = [
            [each for hit in hits for each in (hit.sentence, passage.lead_ins[hit.sentence]) if each >= 0]
            for passage, hits in zip(passages.each, drugs, strict=True)
        ]
        drug_words = around("drug_words", with_drugs)
        titles = around("titles", [range(min(len(passage.starts), 3)) for passage in passages.each])
        readings = []
        for row, (passage, signs) in enumerate(
            zip(passages.each, passages.counts(self.words["settings"]), strict=True)
        ):
            own = frozenset(
                kind for hit in findings[row] if not hit.other_person and not hit.negated for kind in hit.kinds
            )
            scene = Scene(
                passage, setting_of(passage, titles[row], signs), findings[row], own, frozenset(passage.sections)
            )
            heart = Words(coronary_words[row])
            candidates = [
                *conditions.condition_mentions(scene, Words(condition_words[row])),
                *coronary.coronary_candidates(scene, heart),
                *values.value_candidates(scene, heart, measurements[row], self.limits, signs["female"] > signs["male"]),
                *smoking.smoking_candidates(scene, Words(smoking_words[row])),
                *family.family_candidates(scene, Words(family_words[row])),
                *reconciled(
                    drug_mentions(scene, Words(drug_words[row]), self.drug_names.drugs(passage, drugs[row])),
                    scene.setting,
                ),
            ]
            readings.append(Reading(passage.note, scene.setting, candidates, measurements[row]))
        return readings
