"""The commands on notes. Our times include reading and writing files; EDS-NLP's leave out writing, and its set-up."""

from functools import partial

from harness import SHARED, Job, Peer
from notes_inputs import dictated, lab_tables, labelled, one_line, rich, spans

PEERS = f"import json, sys; sys.path.append({str(SHARED / 'peers/text')!r}); import peers\n"
EDS_NLP = Peer(
    "EDS-NLP, terms and negation",
    "PEER_PYTHON",
    setup=PEERS + "peer = peers.Edsnlp(open('terms.txt').read().splitlines())",
    work="for line in open('notes.jsonl'): peer.extract(json.loads(line)['text'])",
    slow=True,
)
SPANS = "import json; spans = json.load(open('spans.json'))\n"
OPENMED = Peer(
    "OpenMed",
    "PEER_PYTHON",
    setup=PEERS + SPANS + "peer = peers.Openmed([])",
    work="for span in spans: peer.judge(*span)",
    slow=True,
)


def notes_job(name, make, large, command, work, unit="kB", **options) -> Job:
    setup = options.pop("setup", "")
    return Job(
        name,
        make,
        large,
        unit,
        command and f"notes {command}",
        work,
        f"from chart2model import text\n{setup}",
        **options,
    )


MENTIONS = (
    "mentions notes.jsonl --terms terms.txt --out out.csv",
    "text.write_mentions('notes.jsonl', 'terms.txt', 'out.csv')",
)
RISK_FACTORS = ("risk-factors notes.jsonl --out out.csv", "text.write_risk_factors('notes.jsonl', 'out.csv')")
MEASUREMENTS = ("measurements notes.jsonl --out out.csv", "text.find_measurements('notes.jsonl')")
TIMELINE = ("timeline notes.jsonl --out out.csv", "c2m.write_timelines(text.timeline('notes.jsonl'), 'out.csv')")
ASSESS = ("", "for span in spans: text.assess(*span)", "spans")

JOBS = [
    notes_job("`notes mentions`, 1,000 terms", dictated, 200_000, *MENTIONS, peer=EDS_NLP),
    notes_job("`notes mentions`, 100,000 terms", partial(dictated, terms=100_000), 200_000, *MENTIONS, peer=EDS_NLP),
    notes_job("`notes mentions`, one endless line", one_line, 20_000, *MENTIONS),
    notes_job("`notes risk-factors`", dictated, 100_000, *RISK_FACTORS, peer=EDS_NLP),
    notes_job("`notes risk-factors`, notes rich in them", rich, 20_000, *RISK_FACTORS, peer=EDS_NLP),
    notes_job("`notes risk-factors`, one endless line", one_line, 5_000, *RISK_FACTORS),
    notes_job("`notes measurements`", dictated, 60_000, *MEASUREMENTS),
    notes_job("`notes measurements`, only lab tables", lab_tables, 1_500, *MEASUREMENTS),
    notes_job("`notes dates`", dictated, 40_000, "dates notes.jsonl --out out.csv", "text.find_dates('notes.jsonl')"),
    notes_job("`notes timeline`, with pages", rich, 10_000, *TIMELINE),
    notes_job("`notes timeline`, one patient", partial(rich, per_patient=10**6), 10_000, *TIMELINE),
    notes_job(
        "`notes train`",
        labelled,
        1_500,
        "train notes.jsonl --labels gold.csv --out tagger.json",
        "text.train('notes.jsonl', 'gold.csv')",
        "notes",
        small=50,
    ),
    notes_job(
        "`notes score`, two systems",
        labelled,
        20_000,
        "score gold.csv one.csv other.csv",
        "text.score('gold.csv', 'one.csv', 'other.csv')",
        "notes",
    ),
    notes_job(
        "`notes suggest`, 50 terms",
        partial(dictated, terms=50),
        20_000,
        "suggest notes.jsonl --terms terms.txt --out out.csv",
        "text.suggest('notes.jsonl', 'terms.txt')",
    ),
    notes_job(
        "`text.assess`, a span a sentence", partial(spans, per_text=1), 10_000, *ASSESS, setup=SPANS, peer=OPENMED
    ),
    notes_job(
        "`text.assess`, 20 spans a note", partial(spans, per_text=20), 10_000, *ASSESS, setup=SPANS, peer=OPENMED
    ),
]
