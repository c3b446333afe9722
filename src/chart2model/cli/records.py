"""The commands about records. Each imports what it needs when it runs."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from chart2model.cli import records_options as options
from chart2model.cli import show
from chart2model.cli.options import Json
from chart2model.errors import counted

records = Typer(no_args_is_help=True, help="Look into health records, or make synthetic ones.")


def features(
    study: Annotated[Path, Argument(metavar="STUDY", help="A study file.")],
    out: Annotated[Path, Option(metavar="FILE", help="A table, or .npz to keep frequent codes sparse.")],
    data: Annotated[str | None, Option("--records", metavar="PATH", help="In place of the study's own.")] = None,
    cohort: options.CohortFile = None,
    tailoring: options.TailoringFile = None,
    with_outcome: Annotated[bool, Option("--with-outcome", help="Add the outcome that the records give.")] = False,
    engine: options.EngineName = "local",
    workers: Annotated[int | None, Option(min=1, help="Cores to use. The results do not depend on it.")] = None,
    json: Json = False,
) -> None:
    """Build a study's cohort and features from its records."""
    from chart2model.features.build import attrition_text
    from chart2model.study.records_features import build_study_features

    with show.progress() as progress:
        built = build_study_features(
            study,
            out,
            records=data,
            cohort=cohort,
            tailoring=tailoring,
            with_outcome=with_outcome,
            engine=engine,
            workers=workers,
            progress=progress,
        )
    if json:
        steps = [step._asdict() for step in built.attrition]
        about = {"attrition": steps, "records": built.records.to_dict(), "warnings": built.remarks}
        show.as_json({"n": len(built), "features": len(built.names), **about})
    else:
        print(attrition_text(built.attrition))
        print(f"Wrote {counted(len(built), 'row')} of {counted(len(built.names), 'feature')} to {out}.")


@records.command()
def describe(
    data: Annotated[str, Argument(metavar="RECORDS", help="A folder, a zip file or a database's URL.")],
    codes: Annotated[Path | None, Option(metavar="FILE", help="Write every code, with its count and units.")] = None,
    tailoring: options.TailoringFile = None,
    json: Json = False,
) -> None:
    """Say what the records hold, what was left out, and why."""
    from chart2model.features.tailoring import Tailoring
    from chart2model.records.opening import open_records
    from chart2model.records.source import RecordSettings
    from chart2model.tables.files import refuse_to_overwrite
    from chart2model.tables.write import write_table

    opened = open_records(data, Tailoring.for_records(data, tailoring).over(RecordSettings()))
    listed = opened.codes()
    systems = dict(listed.group_by("system", maintain_order=True).len().rows())
    if codes:
        refuse_to_overwrite(codes, *opened.files)
        write_table(listed, codes)
    if json:
        show.as_json(opened.to_dict() | {"systems": systems, "note_types": opened.note_types})
    else:
        print("Codes:", ", ".join(f"{count:,} of {system}" for system, count in systems.items()) or "none")
        print("Note types:", ", ".join(opened.note_types[:30]) or "none")


@records.command()
def concepts(
    articles: Annotated[list[Path], Argument(metavar="ARTICLE...", help="Text or HTML files, or folders of them.")],
    out: Annotated[Path, Option(metavar="FILE", help="The term list to write, for you to edit.")],
    vocabulary: Annotated[
        Path | None, Option(metavar="PATH", help="UMLS's MRCONSO.RRF, OMOP's CONCEPT.csv, an OBO file or a term list.")
    ] = None,
    min_articles: Annotated[int | None, Option(min=1, help="By default, half of them.")] = None,
) -> None:
    """Mine concepts from reference articles on a condition (AFEP)."""
    from chart2model.features.mining import mine_concepts

    found = mine_concepts(articles, out, vocabulary=vocabulary, min_articles=min_articles)
    print(
        f"Wrote {counted(found['concept'].n_unique(), 'concept')} to {out}. Read it, and delete what does not belong."
    )


@records.command()
def simulate(
    out: Annotated[Path, Option(metavar="DIR", help="The folder to make.")],
    patients: Annotated[int, Option(min=1)] = 5000,
    format: Annotated[Literal["plain", "omop", "fhir", "meds", "sentinel"], Option()] = "plain",
    site: Annotated[Literal["a", "b", "c"], Option(help="They differ in patients, codes, units and notes.")] = "a",
    seed: Annotated[int, Option(min=0)] = 1,
) -> None:
    """Make a synthetic hospital, with the truth about its patients and studies to run on it."""
    from chart2model.simulate.hospital import simulate_hospital

    simulate_hospital(out, patients, format=format, site=site, seed=seed)
    print(
        f"Wrote {counted(patients, 'synthetic patient')} to {out}. "
        f"Try: chart2model run {out / 'anaphylaxis.toml'} --out results"
    )


@records.command("clear-cache")
def clear() -> None:
    """Delete the copies of records that are kept between runs."""
    from chart2model.records.cache import clear_cache

    print(f"Deleted {clear_cache()}.")
