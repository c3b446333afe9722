"""Kills, full disks and runs that collide: a folder holds one run's files, and the next run succeeds."""

import errno
import os
import signal
import stat
import subprocess
import sys
import threading
from itertools import count
from pathlib import Path

import pytest

from chart2model import UserError
from chart2model.tables.files import appearing_whole, refuse_to_overwrite, write_files

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals, locks and permissions")

NAMES = ("patients/rows.csv", "model.json", "report.html")
STOPPED_AT_A_STEP = """
import os, sys
from pathlib import Path
from chart2model.tables.files import write_files
folder, step, steps = Path(sys.argv[1]), int(sys.argv[2]), iter(range(100))
def stopping(call):
    return lambda *given: os.kill(os.getpid(), 9) if next(steps) == step else call(*given)
os.fsync, os.replace = stopping(os.fsync), stopping(os.replace)
write_files({folder / name: b"new" for name in sys.argv[3:]}, private=[folder / "patients"])
"""


def write_run(folder, content, **options):
    write_files({folder / name: content for name in NAMES}, private=[folder / "patients"], **options)


def held(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def is_only(folder, content):
    return held(folder) == dict.fromkeys(NAMES, content) and not list(folder.rglob(".*"))


@pytest.mark.parametrize("step", range(9))  # three files written, three set aside and three moved in
def test_a_kill_never_mixes_two_runs_nor_loses_the_earlier_one(step, tmp_path):
    write_run(tmp_path, b"old")
    command = [sys.executable, "-c", STOPPED_AT_A_STEP, tmp_path, str(step), *NAMES]
    assert subprocess.run(command).returncode == -signal.SIGKILL
    write_files({tmp_path / "other": b"other"})
    found = held(tmp_path)
    assert len({found[name] for name in NAMES if name in found}) <= 1
    assert list(found.values()).count(b"old") == 3
    assert "report.html" not in found or all(found[name] == b"old" for name in NAMES)
    assert not any(path.stat().st_mode & 0o077 for path in (tmp_path / "patients").rglob("*") if path.is_file())
    write_run(tmp_path, b"next", remove=[tmp_path / "other"])
    assert is_only(tmp_path, b"next")


@pytest.mark.parametrize("step", range(7))
def test_a_file_that_cannot_be_moved_puts_the_others_back(step, tmp_path, monkeypatch):
    write_run(tmp_path, b"old")
    (tmp_path / "outdated").write_bytes(b"old")
    before, move, steps = held(tmp_path), Path.replace, count()

    def failing(source, target):
        if next(steps) == step:
            raise PermissionError(errno.EACCES, "Permission denied", str(source), None, str(target))
        return move(source, target)

    monkeypatch.setattr(Path, "replace", failing)
    with pytest.raises(UserError, match=r"(rows.csv|model.json|report.html|outdated): Permission denied.*has it open"):
        write_run(tmp_path, b"new", remove=[tmp_path / "outdated"])
    assert held(tmp_path) == before


def test_ctrl_c_waits_while_files_are_moved_into_place(tmp_path, monkeypatch):
    write_run(tmp_path, b"old")
    move = Path.replace
    monkeypatch.setattr(Path, "replace", lambda *paths: (move(*paths), signal.raise_signal(signal.SIGINT)))
    with pytest.raises(KeyboardInterrupt):
        write_run(tmp_path, b"new")
    assert is_only(tmp_path, b"new")


def test_a_second_run_waits_while_the_first_moves_its_files_in(tmp_path, monkeypatch):
    move, second = Path.replace, threading.Thread(target=write_run, args=(tmp_path, b"second"))

    def slowly(source, target):
        move(source, target)
        if second.ident is None:
            second.start()
            second.join(0.2)

    monkeypatch.setattr(Path, "replace", slowly)
    write_run(tmp_path, b"first")
    second.join()
    assert is_only(tmp_path, b"second")


def test_a_run_leaves_the_waiting_files_of_a_live_run_alone(tmp_path):
    def interrupted_by_another(file):
        write_run(tmp_path, b"second")
        file.write(b"first")

    write_run(tmp_path, interrupted_by_another)
    assert is_only(tmp_path, b"first")


def test_a_terminated_command_tidies_up(cli, tmp_path, monkeypatch):
    Path("t.csv").write_text("x,y\n1,0\n2,1\n3,0\n")
    monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(signal.SIGTERM))
    assert cli("init", "t.csv")[0] == 143
    assert list(tmp_path.iterdir()) == [tmp_path / "t.csv"]


def test_an_input_is_known_by_any_of_its_names(tmp_path):
    (tmp_path / "t.csv").touch()
    (tmp_path / "same.csv").hardlink_to(tmp_path / "t.csv")
    with pytest.raises(UserError, match="also an input"):
        refuse_to_overwrite(tmp_path / "same.csv", None, tmp_path / "t.csv")


def test_a_report_never_replaces_a_file_in_a_folder_that_is_an_input(cli, tmp_path):
    (tmp_path / "results.json").write_text("{}")
    assert "would be overwritten" in cli("pool", ".", "--report", "results.json")[2]


def test_only_a_plain_file_is_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(UserError, match="folder or a device"):
        write_files({tmp_path / "pipe": b""})
    assert stat.S_ISFIFO((tmp_path / "pipe").stat().st_mode)


def test_what_a_killed_run_was_removing_goes_with_the_next_run(tmp_path):
    write_run(tmp_path, b"old")
    (tmp_path / "outdated").write_bytes(b"old")
    script = STOPPED_AT_A_STEP.replace("private=", "remove=[folder / 'outdated'], private=")
    assert subprocess.run([sys.executable, "-c", script, tmp_path, "8", *NAMES]).returncode == -signal.SIGKILL
    write_files({tmp_path / "other": b"other"})
    assert list(held(tmp_path).values()).count(b"old") == 4
    write_run(tmp_path, b"next", remove=[tmp_path / "other"])
    assert is_only(tmp_path, b"next")


def test_a_new_folder_appears_whole_and_holds_one_run(tmp_path):
    with pytest.raises(UserError, match="Another run"), appearing_whole(tmp_path / "new") as slower:
        write_files({slower / "other": b"slower"})
        with appearing_whole(tmp_path / "new") as quicker:
            write_run(quicker, b"quicker")
            assert not (tmp_path / "new").exists()
    assert is_only(tmp_path / "new", b"quicker") and list(tmp_path.iterdir()) == [tmp_path / "new"]
