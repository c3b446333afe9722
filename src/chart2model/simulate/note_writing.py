"""Synthetic notes, in the several ways that clinicians assert, deny and hedge."""

from collections.abc import Mapping, Sequence

from chart2model.simulate.chart import Chart, Day

PRESENT = (
    "Reports {}.",
    "Developed {} earlier today.",
    "Examination shows {}.",
    "Presents with {}.",
    "Has had {} since noon.",
)
ABSENT = ("No {}.", "Denies {}.", "There is no sign of {}.", "Negative for {}.")
BESIDE_THE_POINT = ("Return if {} develops.", "A sister has had {}.", "Call for any {}.")
EVERYDAY = (
    "Lives at home and manages well.",
    "Medication list reviewed.",
    "Vaccinations are up to date.",
    "Sleeps well.",
    "Walks most days.",
    "Questions were answered.",
)
HEADINGS = (
    ("HISTORY OF PRESENT ILLNESS:", "ASSESSMENT AND PLAN:"),
    ("HPI:", "Impression:"),
    ("Subjective:", "Assessment:"),
)


def findings(chart: Chart, chances: Mapping[tuple[str, ...], float]) -> list[str]:
    """A sentence or none for each finding, given its spellings and the chance that the patient has it."""
    pick, sentences = chart.random.choice, []
    for spellings, chance in chances.items():
        word, terse = pick(spellings), chart.site.terse_notes
        if chart.chance(chance):
            sentences.append(f"{word.capitalize()}: yes" if terse and chart.chance(0.5) else pick(PRESENT).format(word))
        elif chart.chance(0.5):
            sentences.append(f"{word.capitalize()}: no" if terse and chart.chance(0.5) else pick(ABSENT).format(word))
        elif chart.chance(0.3):
            sentences.append(pick(BESIDE_THE_POINT).format(word))
    chart.random.shuffle(sentences)
    return sentences


def write_note(chart: Chart, day: Day, note_type: str, history: Sequence[str], assessment: str) -> None:
    opening = f"{chart.age(day)}-year-old {'woman' if chart.female else 'man'}."
    # Notes grow longer over the years.
    filler = chart.random.sample(EVERYDAY, min(chart.random.randint(0, 1 + (day.year - 2012) // 3), len(EVERYDAY)))
    first, second = chart.random.choice(HEADINGS)
    body = ("\n" if chart.site.terse_notes else " ").join([opening, *history, *filler])
    chart.note(day, note_type, f"{first}\n{body}\n\n{second}\n{assessment}\n")
