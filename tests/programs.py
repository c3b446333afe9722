"""Real programs for the tests: a PostgreSQL on loopback, and a browser."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import pytest

PASSWORD = "s3cret p@ss/word"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]


@contextmanager
def postgresql():
    """Gives the address of an empty server."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"), default=None) or pytest.skip("needs PostgreSQL")
    user = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory() as folder, socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port, data, secret = free.getsockname()[1], Path(folder) / "data", Path(folder) / "password"
        free.close()
        secret.write_text(PASSWORD)
        for path in (folder, secret) if user else ():
            shutil.chown(path, user)

        def call(program, *arguments):
            subprocess.run(
                [programs / program, *arguments], user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL
            )

        call("initdb", "-N", "-D", data, "-U", "owner", "-A", "scram-sha-256", "--pwfile", secret)
        call("pg_ctl", "start", "-D", data, "-l", data / "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder} -F")
        try:
            yield f"postgresql://owner:{quote(PASSWORD, safe='')}@127.0.0.1:{port}/postgres"
        finally:
            call("pg_ctl", "stop", "-D", data, "-m", "immediate")


@contextmanager
def chromium():
    playwright = pytest.importorskip("playwright.sync_api", reason="needs playwright")
    path = shutil.which("chromium") or shutil.which("chromium-browser") or pytest.skip("needs Chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=QUIET)
