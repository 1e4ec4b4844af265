import os
from pathlib import Path

import pytest
from threadpoolctl import threadpool_limits

from voxgate.models.engines import Models
from voxgate.runtime.settings import ModelSettings

SHARED = Path(__file__).parents[2] / "shared"


def pytest_configure():
    threadpool_limits(1)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A folder's tests share their servers, so they go to one process."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group(item.nodeid.split("/")[1].split(".")[0]))


def needs(available, reason):
    """Skips on a machine that lacks something, but never in CI."""
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def dev():
    needs((SHARED / "speech/dev").is_dir(), "needs the recordings in ../shared/speech")
    return SHARED / "speech/dev"


@pytest.fixture(scope="session")
def builtin():
    return Models.chosen_by(ModelSettings(profile="builtin"))


@pytest.fixture(scope="session")
def available():
    """Whisper, and CAM++ if it is in the models folder."""
    present = Models.chosen_by(ModelSettings()).is_present("campplus")
    return Models.chosen_by(ModelSettings(without=[] if present else ["campplus"]))


@pytest.fixture(scope="session")
def full(available):
    needs("campplus" in available.engines, "needs CAM++ in the models folder: make test-models")
    return available


@pytest.fixture(scope="session")
def redis_url(tmp_path_factory):
    from tests.servers import Redis

    with Redis(tmp_path_factory.mktemp("redis")) as server:
        yield server.url


@pytest.fixture(scope="session")
def postgres():
    from tests.servers import Postgres

    with Postgres() as server:
        yield server
