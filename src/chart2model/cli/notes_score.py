"""`chart2model notes score`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from chart2model.cli import notes_options as shared
from chart2model.cli import show
from chart2model.cli.options import Json
from chart2model.errors import counted
from chart2model.tables.files import write_files
from chart2model.tables.settings import ReadSettings

if TYPE_CHECKING:
    from chart2model.text.scoring.scores import Comparison, Scores, SystemScore

ROW = "{:<36}{:>7}{:>7}{:>7}{:>11}{:>8}   {}"


def score(
    gold: Annotated[Path, Argument(metavar="GOLD", help="A table of labels, or a folder of i2b2 XML.")],
    systems: Annotated[
        list[Path] | None, Argument(metavar="SYSTEM...", help="Tags in either form. With none, the rules are scored.")
    ] = None,
    labeller: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Another labeller, who votes with GOLD. Repeatable.")
    ] = None,
    notes: Annotated[
        str | None, Option("--notes", metavar="NOTES", help="The notes, for their patients and their text.")
    ] = None,
    model: Annotated[Path | None, Option(metavar="FILE", help="Score this trained model beside the rules.")] = None,
    errors: Annotated[Path | None, Option(metavar="FILE", help="Write each error, with its text.")] = None,
    write_gold: Annotated[Path | None, Option(metavar="FILE", help="Write the gold, after the vote.")] = None,
    expand_continuing: Annotated[
        bool, Option("--expand-continuing", help='Read a system\'s "continuing" as before, during and after.')
    ] = False,
    seed: Annotated[int, Option(min=0, help="For the resamples and the shuffles.")] = 0,
    json: Json = False,
    lexicon: shared.LexiconFile = None,
    workers: shared.Workers = None,
    date_order: shared.DateOrder = None,
) -> None:
    """Score risk-factor tags against a gold standard, as the 2014 i2b2 task did."""
    from chart2model.tables.write import check_format, table_bytes
    from chart2model.text.scoring.job import score
    from chart2model.text.sources import protect_inputs

    golds, systems = [gold, *(labeller or ())], systems or []
    for out, other in ((errors, write_gold), (write_gold, None)):
        if out:
            protect_inputs(out, *golds, *systems, notes, model, lexicon, other)
            check_format(out)
    scores = score(
        golds,
        *systems,
        notes=notes,
        model=model,
        errors=errors is not None,
        expand_continuing=expand_continuing,
        seed=seed,
        lexicon=lexicon,
        workers=workers,
        settings=ReadSettings(date_order=date_order),
    )
    tables = {"errors": (errors, scores.errors), "gold": (write_gold, scores.gold.to_frame() if write_gold else None)}
    files = {out: table_bytes(table, out) for out, table in tables.values() if out and table is not None}
    write_files(files, private=files)
    written = [f"Wrote the {what} to {out}." for what, (out, _) in tables.items() if out]
    if json:
        show.as_json(scores.to_dict())
        return
    print(f"{sample(scores)}. Estimates, with 95% intervals from resampling patients.")
    for name, system in scores.systems.items():
        _print_system(name, system)
    for comparison in scores.comparisons:
        _print_comparison(comparison)
    print("", *scores.notices, *written, sep="\n")


def sample(scores: "Scores") -> str:
    return f"{counted(len(scores.gold.notes), 'note')} of {counted(scores.patients, 'patient')}"


def _print_system(name: str, system: "SystemScore") -> None:
    print(f"\n{name}\n{'':<8}{'Precision':<28}{'Recall':<28}F1")
    for title, measures in (("Micro", system.overall.micro), ("Macro", system.overall.macro)):
        print(f"{title:<8}" + "".join(f"{metric:.4f}".ljust(28) for metric in measures).rstrip())
    rows = [("All tags", system.overall), ('Without "unknown", "not present"', system.informative)]
    for factor, agreement in system.by_factor.items():
        own = ((each.partition(" "), row) for each, row in system.by_indicator.items())
        rows += [(factor, agreement), *((f"  {parts[2]}", row) for parts, row in own if parts[0] == factor)]
    print("\n" + ROW.format("Micro", "Right", "Wrong", "Missed", "Precision", "Recall", "F1"))
    for title, row in (*rows, *((f"Time: {time}", row) for time, row in system.by_time.items())):
        precision, recall, f1 = row.micro
        counts = (row.true_positives, row.false_positives, row.false_negatives)
        print(ROW.format(title[:35], *counts, f"{precision.estimate:.3f}", f"{recall.estimate:.3f}", f"{f1:.3f}"))


def _print_comparison(comparison: "Comparison") -> None:
    from chart2model.text.scoring.randomisation import SHUFFLES

    print(f"\n{comparison.second} minus {comparison.first}, with p from {SHUFFLES:,} shuffles")
    for (name, p), difference in zip(comparison.p.items(), comparison.difference, strict=True):
        print(f"{'Micro ' + name.replace('f1', 'F1'):<17}{format(difference, '.4f'):<31}p = {p:.4f}")
