"""Settles, once for all shards, what the definitions mean in one set of records."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from chart2model.features.definitions import Definitions
from chart2model.features.frequent import code_set
from chart2model.features.job import Job
from chart2model.features.lacking import NO_MATCH, about_observation, about_what_is_lacking, what_is_lacking
from chart2model.features.matching import match
from chart2model.features.note_findings import forget_lexicons
from chart2model.features.note_names import check_names
from chart2model.features.resolve import concept_ids, with_hierarchy
from chart2model.features.tailoring import Tailoring
from chart2model.records.cache import JOBS, caching_in, digest, discard_unused, fingerprint
from chart2model.records.store import Records


@dataclass(frozen=True)
class Plan:
    job: Job
    definitions: Definitions  # to be saved: spelled out, with units, and without the site's tailoring
    units_confirmed: set[str]
    remarks: list[str]


def plan(records: Records, definitions: Definitions, given_rows: pl.DataFrame | None, tailoring: Tailoring) -> Plan:
    portable = with_hierarchy(definitions, records.vocabulary)
    local, catalogue = tailoring.definitions(portable), tailoring.catalogue(records.catalogue)
    matches, with_units, remarks = {}, {}, list[str]()
    patients = records.counts["patients"] if given_rows is None else given_rows["patient"].n_unique()
    originals = portable.selections()
    lacking: dict[str, list[str]] = {}
    forget_lexicons()
    catalogue.look_up(code for each in local.selections().values() for code in each.codes)
    for where, selection in local.selections().items():
        check_names(where, selection, tailoring.lexicon)
        lacks = what_is_lacking(selection, records)
        if selection.codes:
            found = match(where, selection, catalogue)
            matches[where] = found.kinds
            remarks += [] if ":" in where else found.remarks  # a model may have thousands of automatic features
            if found.unit:
                with_units[where] = originals[where].changed(unit=found.unit)
            if found.kinds.is_empty():
                lacks.append(NO_MATCH)
            elif selection.descendants and concept_ids(selection.codes):
                remarks.append(f"{where}: the records have no concept_ancestor, so descendants are not included.")
        if lacks and not tailoring.is_absent(where.removeprefix("features.")):
            lacking[where] = lacks
    remarks += about_what_is_lacking(lacking, definitions, catalogue, records.name, patients)
    code_sets = {name: code_set(f"features.{name}", each, catalogue) for name, each in local.frequent.items()}
    remarks += [remark for codes in code_sets.values() for remark in codes.remarks]
    remarks += about_observation(local, records)
    rows_state = None if given_rows is None else (given_rows.height, given_rows.hash_rows().sum())
    lexicon_state = fingerprint([Path(tailoring.lexicon)]) if tailoring.lexicon else None
    job = Job(
        local,
        matches,
        code_sets,
        given_rows,
        tailoring.lexicon,
        records.date_order,
        records.folder,
        _results_folder(records, digest(local.model_dump(), tailoring.model_dump(), rows_state, lexicon_state)),
        records.shard_size,
        catalogue.visit_kinds,
        catalogue.kinds_of(["MEDS:MEDS_DEATH*"])["kind"],
        records.counts["periods"] > 0,
        records.last_date,
    )
    confirmed = {where.removeprefix("features.") for where in with_units if originals[where].unit}
    return Plan(job, portable.with_selections(with_units), confirmed, remarks)


def _results_folder(records: Records, name: str) -> Path:
    jobs = records.folder / JOBS
    with caching_in(jobs):
        jobs.mkdir(0o700, exist_ok=True)
        (jobs / name).mkdir(0o700, exist_ok=True)
        (jobs / name).touch()
        discard_unused(jobs)
    return jobs / name
