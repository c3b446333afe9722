"""Times `run`, `evaluate` and the DeLong interval beside R, in CPU seconds. It takes about ten minutes.

Needs ../shared, and an Rscript with rms, pROC, glmnet, SuperLearner and jsonlite: on the path, or named in RSCRIPT.
Our runs are placed before, between and after R's, so that both meet the same load on the machine.
"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from timing import ONE_THREAD, SHARED, Timing, median, timed

from chart2model import c_statistic

COMMAND = (sys.executable, "-m", "chart2model")
STUDY = """
[data]
table = {table}
id = "id"
predictors = ["age", "sysbp", "pulse", "weight", "Killip", "miloc", "pmi", "sex"]
[outcome]
column = "day30"
[[model]]
splines = {{ age = 5, sysbp = 4, pulse = 4, weight = 4 }}
{selection}
[validation]
bootstrap = 200
"""


def r_seconds(scratch: Path, workload: str) -> float:
    script = SHARED / "peers/stats/time_r.R"
    finished = timed(os.environ.get("RSCRIPT", "Rscript"), script, scratch, workload, environment=ONE_THREAD)
    return float(json.loads(finished.output)["cpu_s"])


def run_gusto(scratch: Path, select: str | None) -> Timing:
    table = json.dumps(str(SHARED / "data/tables/gusto.csv.gz"))
    (scratch / "study.toml").write_text(STUDY.format(table=table, selection=f'select = "{select}"' if select else ""))
    return timed(*COMMAND, "run", scratch / "study.toml", "--out", scratch / "results")


def show(job: str, ours: Timing, peer: float | None = None) -> None:
    beside = f"{peer:.1f} | {peer / ours.cpu:.1f}" if peer else " | "
    print(f"| {job} | {ours.cpu:.2f} | {ours.wall:.2f} | {ours.megabytes or '':.4} | {beside} |", flush=True)


def gusto(scratch: Path, job: str, select: str | None, workloads: dict[str, int]) -> None:
    ours, peer = [run_gusto(scratch, select) for _ in range(2)], 0.0
    for workload, multiple in workloads.items():
        peer += multiple * r_seconds(scratch, workload)
        ours += [run_gusto(scratch, select) for _ in range(2)]
    show(job, median(ours), peer)


def million_rows(scratch: Path) -> None:
    outcome, risk = np.fromfile(scratch / "million.f64").reshape(4, -1)[:2]

    def delong() -> Timing:
        cpu, wall = time.process_time(), time.perf_counter()
        c_statistic(outcome, risk)
        return Timing(time.process_time() - cpu, time.perf_counter() - wall, 0, "")

    before, peer = [delong() for _ in range(3)], r_seconds(scratch, "auc_delong_1m")
    show("DeLong interval, a million rows, in the library", median(before + [delong() for _ in range(3)]), peer)
    pl.DataFrame({"y": outcome.astype(int), "risk": risk}).write_csv(scratch / "million.csv")
    command = (*COMMAND, "evaluate", scratch / "million.csv", "--outcome", "y", "--risk", "risk", "--json")
    show(
        "`evaluate`, a million rows of CSV",
        median([timed(*command) for _ in range(3)]),
        peer + r_seconds(scratch, "val_prob_1m"),
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        timed(sys.executable, SHARED / "peers/stats/make_inputs.py", scratch)
        print("| Job | CPU s | Wall s | Peak MB | R, CPU s | Ratio |\n|---|---|---|---|---|---|")
        show("`--help`", median([timed(*COMMAND, "--help") for _ in range(5)]))
        gusto(scratch, "`run`, GUSTO", None, {"validate_lrm": 1, "calibrate_lrm": 1})
        # R's calibration with selection is timed at 50 resamples.
        gusto(
            scratch, "`run`, fast backward selection", "fast-backward", {"validate_lrm_bw": 1, "calibrate50_lrm_bw": 4}
        )
        show("`run`, exact backward selection", run_gusto(scratch, "backward"))
        million_rows(scratch)


if __name__ == "__main__":
    main()
