"""Loads and kills a review server of its own, on loopback: python benchmarks/review_server.py FOLDER

The cohort has 2,000 synthetic patients with 500 notes each, of about 750 characters. It is made once, in FOLDER.
"""

import contextlib
import datetime
import http.client
import json
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl

from chart2model.review.store import Store
from chart2model.simulate.hospital import hospital_frames
from chart2model.study.review_sample import sample_charts

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from programs import chromium
from review.studies import STUDY, Client, answer, serving, signed_in

PATIENTS, NOTES, REVIEWERS, CHARTS, KILLS = 2000, 500, 20, 400, 50
INDEX = datetime.date(2020, 6, 1)


def make_records(folder: Path) -> None:
    folder.mkdir(parents=True)
    draw, texts = np.random.default_rng(1), next(hospital_frames(2000))["notes"]["text"]
    people = pl.DataFrame({"patient_id": range(PATIENTS)})
    people.with_columns(birth_date=datetime.date(1960, 1, 1), sex=pl.lit("F")).write_parquet(
        folder / "patients.parquet"
    )
    coded = people.with_columns(date=INDEX, system=pl.lit("ICD10CM"), code=pl.lit("K85.90"))
    labs = people[np.arange(PATIENTS).repeat(200)].with_columns(
        system=pl.lit("LOINC"), code=pl.lit("3040-3"), upper_limit=60.0
    )
    days = pl.duration(days=pl.Series(draw.integers(-400, 400, labs.height)))
    labs = labs.with_columns(date=INDEX + days, value=draw.lognormal(4, 1, labs.height).round())
    pl.concat([coded, labs], how="diagonal").write_parquet(folder / "events.parquet")
    for part, patients in enumerate(np.array_split(np.arange(PATIENTS), 20)):
        size = len(patients) * NOTES
        pieces = [texts.gather(draw.integers(len(texts), size=size)).alias(str(n)) for n in range(5)]
        pl.select(
            note_id=pl.int_range(size) + part * size,
            patient_id=patients.repeat(NOTES),
            date=INDEX + pl.duration(days=pl.Series(draw.integers(-2000, 400, size))),
            text=pl.concat_str(pieces, separator="\n\n"),
        ).write_parquet(folder / f"notes-{part:04}.parquet")


def review(address: str, token: str, charts: int, pause: float) -> list[float]:
    """An opening is the claim, the page and the chart. Each chart gets three drafts and an answer."""
    client, seconds = Client(address, token), []
    client.send("/")  # the page that follows sign-in
    for _ in range(charts):
        time.sleep(random.uniform(0, pause))
        start = time.perf_counter()
        task = client.take()
        client.send(task)
        text = client.send(f"/api{task}").text
        seconds.append(time.perf_counter() - start)
        state = json.JSONDecoder().raw_decode(text, len('{"task":'))[0]
        for final in (False, False, False, True):
            time.sleep(random.uniform(0, pause))
            state |= json.loads(client.save(task, state, answer("no"), final).text)
    return seconds


def in_chromium(address: str, token: str, task: str) -> list[float]:
    with chromium() as browser:
        page = browser.new_page()
        page.context.add_cookies([{"name": Client(address).name, "value": token, "url": address}])
        page.add_init_script(
            "new MutationObserver(() => (window.ready ??= performance.now()))"
            ".observe(document, {subtree: true, attributeFilter: ['data-ready']})"
        )
        seconds = []
        for _ in range(41):
            page.goto(address + task)
            seconds.append(page.wait_for_function("() => window.ready").json_value() / 1000)
        return seconds[1:]  # the first also starts the browser


def write_until_killed(address: str, token: str, task: str, acknowledged: dict[str, int]) -> int:
    client, count = Client(address, token), 0
    with contextlib.suppress(OSError, http.client.HTTPException):
        state = client.open(task)["task"]
        while True:
            state |= json.loads(client.save(task, state, answer("yes", comment=str(state["revision"] + 1))).text)
            acknowledged[task], count = state["revision"], count + 1
    return count


def kill_during_writes(study: Path, tasks: dict[str, str]) -> None:
    acknowledged, answers, lost, midway = {}, 0, 0, 0
    path = study.with_suffix(".review.sqlite")
    for _ in range(KILLS):
        with ThreadPoolExecutor(len(tasks)) as pool, serving(study) as (server, address):
            before = dict(acknowledged)
            writers = [pool.submit(write_until_killed, address, *each, acknowledged) for each in tasks.items()]
            while acknowledged == before:
                time.sleep(0.01)
            time.sleep(random.uniform(0, 0.3))
            server.kill()
        answers += sum(writer.result() for writer in writers)
        midway += any(each.stat().st_size for each in path.parent.glob("*-journal"))
        with Store(path) as store:
            for task, revision in acknowledged.items():
                kept = store.value("SELECT answer FROM tasks WHERE id = ?", task.split("/")[-1])
                lost += int(json.loads(kept)["comment"]) < revision
    with Store(path) as store:
        state = store.value("PRAGMA integrity_check")
    print(
        f"{KILLS} kills, {midway} inside a transaction: {answers:,} answers acknowledged, {lost} lost. Store: {state}."
    )


def report(what: str, seconds: list[float]) -> None:
    median, slow = 1000 * np.percentile(seconds, [50, 95])
    print(f"{what}: median {median:.0f} ms, 95th percentile {slow:.0f} ms, of {len(seconds)}.", flush=True)


def main(folder: Path) -> None:
    if not (folder / "records").exists():
        make_records(folder / "records")
    study = folder / "study.toml"
    study.write_text(STUDY.replace("RECORDS", "records").replace("washout = 180", ""))
    study.with_suffix(".review.sqlite").unlink(missing_ok=True)
    start = time.perf_counter()
    sample_charts(study, CHARTS)
    print(f"Sampling and copying {CHARTS} charts: {time.perf_counter() - start:.1f} s.")
    with Store(study.with_suffix(".review.sqlite")) as store:
        print(f"A chart is {store.value('SELECT avg(length(document)) FROM copies') / 1e6:.2f} MB.")
        tokens = [signed_in(store, f"reviewer-{number}") for number in range(REVIEWERS)]
    with serving(study) as (_, address), ThreadPoolExecutor(REVIEWERS) as pool:
        for what, pause in (("a chart every 2.5 s each", 1), ("with no pause", 0)):
            each = pool.map(lambda token, pause=pause: review(address, token, 9, pause), tokens)
            report(f"{REVIEWERS} reviewers, {what}", [seconds for own in each for seconds in own])
        tasks = {token: Client(address, token).take() for token in tokens[:4]}
        report("In Chromium, until the chart takes keys", in_chromium(address, tokens[0], tasks[tokens[0]]))
    kill_during_writes(study, tasks)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
