"""Settles, once for all shards, what the definitions mean in one set of records."""

import logging
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from chart2model.errors import DataError, ModelError, suggestion
from chart2model.features.definitions import Definitions, Selection, Windowed
from chart2model.features.frequent import code_set
from chart2model.features.job import Job
from chart2model.features.matching import match
from chart2model.features.note_findings import check_names, forget_lexicons, matching_types
from chart2model.features.resolve import concept_ids, with_hierarchy
from chart2model.features.tailoring import Tailoring
from chart2model.records.cache import digest, fingerprint
from chart2model.records.catalogue import Catalogue
from chart2model.records.store import Records

log = logging.getLogger(__name__)

SURELY_SOME = 20  # where this many patients are expected and none is found, the site must be coding otherwise
JOBS_KEPT, KEPT_AT_LEAST = 3, 6 * 3600  # seconds
NEED_VISITS = ("setting", "visits", "inpatient_stays", "emergency_visits", "length_of_stay")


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
    forget_lexicons()
    for where, selection in local.selections().items():
        check_names(where, selection, tailoring.lexicon)
        lacks = _what_is_lacking(selection, records)
        if selection.codes:
            found = match(where, selection, catalogue)
            matches[where], remarks = found.kinds, remarks + found.remarks
            if found.unit:
                with_units[where] = originals[where].changed(unit=found.unit)
            if found.kinds.is_empty():
                lacks.append("its codes match nothing")
            elif selection.descendants and concept_ids(selection.codes):
                remarks.append(f"{where}: the records have no concept_ancestor, so descendants are not included.")
        name = where.removeprefix("features.")
        excused = name in tailoring.features and tailoring.features[name].absent
        if lacks and not excused:
            advice = _advice(definitions.selections()[where], catalogue) if "its codes match nothing" in lacks else ""
            remarks.append(f"{where}: in {records.name}, {' and '.join(lacks)}.")
            if definitions.usual.get(name, 0) * patients >= SURELY_SOME:
                raise ModelError(
                    f"{remarks[-1]} Where the model was made, about {definitions.usual[name]:.0%} of rows had it. "
                    f"{advice} Give the local codes in a tailoring file or, if there really are none, "
                    f'set absent = true there under [features."{name}"].'
                )
            if advice:
                log.warning("%s: %s", where, advice)
    code_sets = {name: code_set(f"features.{name}", each, catalogue) for name, each in local.frequent.items()}
    remarks += [remark for codes in code_sets.values() for remark in codes.remarks]
    remarks += _about_observation(local, records)
    rows_state = None if given_rows is None else (given_rows.height, given_rows.hash_rows().sum())
    lexicon_state = fingerprint([Path(tailoring.lexicon)]) if tailoring.lexicon else None
    job = Job(
        local,
        matches,
        code_sets,
        given_rows,
        tailoring.lexicon,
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


def _what_is_lacking(selection: Selection, records: Records) -> list[str]:
    standard = getattr(selection, "standard", None)
    tied_to_a_stay = isinstance(selection, Windowed) and selection.anchor != "index"
    no_such_type = selection.note_types and not matching_types(records.note_types, selection.note_types)
    lacks = {
        "there are no notes": (selection.uses_notes or standard in ("notes", "note_words"))
        and not records.counts["notes"],
        "no note is of its types": no_such_type and records.counts["notes"],
        "there are no visits": (tied_to_a_stay or standard in NEED_VISITS) and records.catalogue.visit_kinds.is_empty(),
    }
    return [what for what, lacking in lacks.items() if lacking]


def _advice(selection: Selection, catalogue: Catalogue) -> str:
    if selection.results and (results := catalogue.kinds_of(selection.codes)["result"].drop_nulls().unique()).len():
        return f"The codes occur, but with none of these results.{suggestion(selection.results[0], results)}"
    return catalogue.near_misses(selection.codes)


def _about_observation(definitions: Definitions, records: Records) -> list[str]:
    cohort = definitions.cohort
    follows = definitions.outcome and (definitions.purpose == "prognosis" or definitions.outcome.horizon)
    if records.counts["periods"] or not (follows or cohort.washout or cohort.observed_before or cohort.observed_after):
        return []
    return [
        "The records have no periods of observation. Each patient is taken as observed from their first record until "
        "death or the end of the records, so care received elsewhere is taken as no event."
    ]


def _results_folder(records: Records, name: str) -> Path:
    jobs = records.folder / "jobs"
    try:
        jobs.mkdir(0o700, exist_ok=True)
        (jobs / name).mkdir(0o700, exist_ok=True)
        (jobs / name).touch()
    except OSError as error:
        raise DataError(f"Cannot write to {jobs}: {error.strerror}. Free some space.") from error
    for old in sorted(jobs.iterdir(), key=lambda job: job.stat().st_mtime)[:-JOBS_KEPT]:
        if time.time() - old.stat().st_mtime > KEPT_AT_LEAST:  # a younger one may still be running
            shutil.rmtree(old, ignore_errors=True)
    return jobs / name
