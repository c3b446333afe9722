import pytest
from review.studies import STUDY

from chart2model.review.store import Store
from chart2model.simulate.hospital import simulate_hospital
from chart2model.study.review_sample import sample_charts


@pytest.fixture(scope="session")
def hospital(tmp_path_factory):
    return simulate_hospital(tmp_path_factory.mktemp("hospital"), 3000).parent


@pytest.fixture
def study(hospital, tmp_path):
    path = tmp_path / "study.toml"
    path.write_text(STUDY.replace("RECORDS", (hospital / "records").as_posix()))
    return path


@pytest.fixture
def store(study):
    sample_charts(study, 60)
    with Store(study.with_suffix(".review.sqlite")) as opened:
        yield opened
