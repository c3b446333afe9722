"""`chart2model notes train`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from chart2model.cli import notes_options as shared
from chart2model.cli import show
from chart2model.cli.notes_score import sample
from chart2model.cli.options import Json
from chart2model.errors import counted
from chart2model.tables.files import check_writable
from chart2model.tables.settings import ReadSettings


def train(
    notes: Annotated[list[str], Argument(metavar="NOTES...", help="Tables of notes, or folders of text or i2b2 XML.")],
    out: Annotated[Path, Option(metavar="FILE", help="The model to write, as JSON.")],
    labels: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Note-level tags; i2b2 XML holds its own. Repeat it for labellers, who vote."),
    ] = None,
    folds: Annotated[int, Option(min=2, help="Of the cross-validation.")] = 10,
    seed: Annotated[int, Option(min=0, help="For the folds and the resamples. It does not change the model.")] = 0,
    json: Json = False,
    lexicon: shared.LexiconFile = None,
    workers: shared.Workers = None,
    date_order: shared.DateOrder = None,
) -> None:
    """Learn from a site's labels, and show the cross-validated gain over the rules."""
    from chart2model.text.risk.training import train
    from chart2model.text.sources import protect_inputs

    protect_inputs(out, *notes, *(labels or ()), lexicon)
    check_writable(out.parent)
    settings = ReadSettings(date_order=date_order)
    training = train(notes, labels or None, folds=folds, seed=seed, lexicon=lexicon, workers=workers, settings=settings)
    training.tagger.save(out)
    if json:
        show.as_json(training.to_dict())
        return
    scores, gain = training.scores, training.gain
    rules, learned = scores.systems.values()
    print(f"{sample(scores)}. Micro F1, cross-validated in {training.folds} folds of patients:\n")
    print(f"{'':<16}{'Rules':<8}{'Learned':<10}Gain (95% interval)")
    gains = scores.comparisons[0].f1_by_factor
    rows = [(factor, rules.by_factor[factor], learned.by_factor[factor], gains[factor]) for factor in gains]
    for title, before, after, difference in (("All tags", rules.overall, learned.overall, gain), *rows):
        print(f"{title:<16}{before.micro.f1.estimate:<8.3f}{after.micro.f1.estimate:<10.3f}{difference:.3f}")
    print("", *scores.notices, sep="\n")
    if training.without_candidate:
        print(
            f"For {counted(training.without_candidate, 'label')} the rules found nothing to judge, so no model can "
            "give them. Add the missing words to a lexicon file."
        )
    if gain.lower > 0:
        print(f"Wrote {out}. The model beats the rules: pass it to `notes risk-factors` with --model.")
    else:
        print(f"Wrote {out}. It shows no clear gain: keep to the rules, or label more notes.")
