"""The commands of stage 2. Each imports what it needs when it runs."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option, Typer

from chart2model.cli import show
from chart2model.cli.options import Json
from chart2model.errors import counted

if TYPE_CHECKING:
    import polars as pl

review_app = Typer(no_args_is_help=True, help="Build a gold standard: sample charts, and review them.")
Study = Annotated[Path, Argument(metavar="STUDY", help="A study of records.")]
Out = Annotated[Path, Option(metavar="FILE", help="Where to write it.")]


@review_app.command()
def sample(
    study: Study,
    charts: Annotated[int, Option(min=0, metavar="N", help="How many to add to the sample, as one wave.")] = 0,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write every chart so far, with its weight.")] = None,
    practice: Annotated[int, Option(min=0, metavar="N", help="Charts for training the reviewers.")] = 0,
    outside: Annotated[int, Option(min=0, metavar="N", help="Charts from beyond the entry rule.")] = 0,
    set_aside: Annotated[Path | None, Option(metavar="FILE", help="Patients who were used to design features.")] = None,
    seed: Annotated[int | None, Option(min=0, help="In place of the study's own.")] = None,
    json: Json = False,
) -> None:
    """Draw a wave of charts. Their weights are stored, and run uses them."""
    from chart2model.study.review_sample import sample_charts

    drawn = sample_charts(study, charts, out, practice=practice, outside=outside, set_aside=set_aside, seed=seed)
    if json:
        return show.as_json({"n": drawn.charts.height, "strata": drawn.strata.to_dicts(), "warnings": drawn.remarks})
    _print_strata(drawn.strata)
    show.bullets(drawn.remarks)
    print(f"The sample holds {counted(drawn.charts.height, 'chart')}. Next: chart2model review serve {study}")
    return None


def _print_strata(strata: "pl.DataFrame") -> None:
    rows = [(name, *(f"{n:,}" for n in counts)) for name, *counts in strata.drop("outside").rows()]
    rows.insert(0, ("Stratum", "Candidates", "Drawn", "Labelled", "Cases"))
    width = max(len(row[0]) for row in rows)
    for name, *counts in rows:
        print(name.ljust(width), *(count.rjust(11) for count in counts))


@review_app.command()
def serve(
    study: Study,
    host: Annotated[str, Option(help="The address to listen on. Any but loopback needs TLS.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any that is free.")] = 8650,
    certificate: Annotated[Path | None, Option(metavar="FILE", help="For TLS, in PEM format.")] = None,
    key: Annotated[Path | None, Option(metavar="FILE", help="The certificate's private key.")] = None,
    name: Annotated[list[str] | None, Option(help="A name by which browsers reach it. Repeatable.")] = None,
) -> None:
    """Run the chart review app."""
    from chart2model.web.server import serve_review

    serve_review(
        study, host, port, certificate=certificate, key=key, names=name or (), announce=partial(print, flush=True)
    )


@review_app.command()
def status(study: Study, json: Json = False) -> None:
    """Show progress, class balance and agreement."""
    from chart2model.study.review import review_status

    found = review_status(study)
    if json:
        return show.as_json(found.to_dict())
    _print_strata(found.gold.strata)
    print("Charts: " + ", ".join(f"{label} {count:,}" for label, count in found.gold.counts().items() if count) + ".")
    if not found.gold.unrepresented:
        print(f"Prevalence among candidates: {found.gold.prevalence:.1%}.")
    for pairs in (each for each in found.agreement.values() if each.n):
        print(f"{pairs.title}: {counted(pairs.n, 'chart')}, agreement {pairs.agreement:.0%}, kappa {pairs.kappa:.2f}.")
    return show.bullets(found.warnings + ([] if found.gold.unrepresented else found.gold.caveats()))


@review_app.command()
def export(
    study: Study,
    out: Out,
    format: Annotated[
        Literal["spreadsheet", "redcap", "label-studio"] | None,
        Option(help="By default, Label Studio for .json and a spreadsheet otherwise."),
    ] = None,
) -> None:
    """Write the waiting reviews for REDCap, Label Studio or a spreadsheet."""
    from chart2model.study.review import export_review

    print(f"Wrote {' and '.join(map(str, export_review(study, out, format)))}.")


@review_app.command("import")
def import_(
    study: Study,
    file: Annotated[Path, Argument(metavar="FILE", help="A spreadsheet, REDCap's records, or Label Studio's JSON.")],
    reviewer: Annotated[str | None, Option(metavar="NAME", help="For rows that name none.")] = None,
    replace: Annotated[bool, Option("--replace", help="Take a reviewer's corrected answers.")] = False,
    json: Json = False,
) -> None:
    """Read answers from another tool: all of them, or none."""
    from chart2model.study.review import import_review

    counts = import_review(study, file, reviewer=reviewer, replace=replace)
    if json:
        return show.as_json(counts)
    return print("Reviews: " + ", ".join(f"{count:,} {what}" for what, count in counts.items()) + ".")


@review_app.command()
def labels(study: Study, out: Out) -> None:
    """Write the gold standard, with its weights. run needs no such file."""
    from chart2model.study.review import review_labels

    print(f"Wrote {counted(review_labels(study, out).height, 'chart')} to {out}.")


@review_app.command()
def changes(
    study: Study,
    decide: Annotated[
        Literal["keep", "relabel", "redo"],
        Option(help="Keep their labels, apply the new rule to their items, or review the charts again."),
    ],
) -> None:
    """Say what becomes of answers given before the form or the records changed."""
    from chart2model.study.review import decide_changes

    print(f"That was applied to {counted(decide_changes(study, decide), 'answer')}.")


@review_app.command()
def invite(
    study: Study,
    name: Annotated[str, Argument(metavar="NAME", help="With no spaces.")],
    role: Annotated[
        Literal["reviewer", "clinician", "lead"] | None, Option(help="By default the one that they have, or reviewer.")
    ] = None,
) -> None:
    """Make an account, or reset its password."""
    from chart2model.study.review import invite_reviewer

    print(f"Put this after the server’s address, and give it to {name}: {invite_reviewer(study, name, role)}")


@review_app.command()
def audit(study: Study, out: Out) -> None:
    """Write the log of who saw and answered what."""
    from chart2model.study.review import write_audit_log

    print(f"Wrote {counted(write_audit_log(study, out), 'row')} to {out}.")


@review_app.command()
def backup(study: Study, out: Out) -> None:
    """Copy the review's store. It is safe while the server runs."""
    from chart2model.study.review import back_up_review

    back_up_review(study, out)
    print(f"Wrote {out}. It holds patient data.")
