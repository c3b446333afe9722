import os

import pytest
from hypothesis import settings
from support import CLAIMED, SHARED, cases_of

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--every-reference", action="store_true", help="Fail if no test read some reference case.")


def pytest_runtest_logreport(report):
    CLAIMED.update(getattr(report, "claimed", ()))  # from whichever process ran the test


def pytest_sessionfinish(session):
    if session.config.getoption("every_reference") and not hasattr(session.config, "workerinput"):
        every = {f"{file.stem}: {case}" for file in SHARED.glob("reference/*.json") for case in cases_of(file.stem)}
        if every - CLAIMED:
            print("\nNo test claims these reference cases:", *sorted(every - CLAIMED), sep="\n")
            session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    report.claimed = list(CLAIMED)
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"In CI a skip is a failure: {report.longrepr}"
    return report


@pytest.fixture(autouse=True, scope="session")
def own_cache(tmp_path_factory):
    os.environ["CHART2MODEL_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Runs a command in an empty folder. Gives its exit status, standard output and standard error."""
    from chart2model.cli import main

    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        monkeypatch.setattr("sys.argv", ["chart2model", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return call
