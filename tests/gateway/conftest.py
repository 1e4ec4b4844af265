"""Six separate processes and Redis. Each test runs on SQLite and on PostgreSQL, in a tenant of its own."""

from contextlib import ExitStack

import pytest

from tests.deploy.telemetry import Collector
from tests.gateway.site import Site, Tenant
from tests.processes import Service, model_settings
from tests.recordings import DigitSpeaker
from voxgate.gateway.settings import WORKERS


@pytest.fixture(scope="package")
def collector():
    with Collector() as collector:
        yield collector


@pytest.fixture(scope="package")
def telemetry(collector):
    return {"otlp_endpoint": collector.endpoint, "metrics_address": "127.0.0.1:0", "log_level": "debug"}


@pytest.fixture(scope="package")
def workers(available, redis_url, telemetry, tmp_path_factory):
    folder = tmp_path_factory.mktemp("workers")
    settings = model_settings(available) | telemetry | {"redis_url": redis_url}
    with ExitStack() as stack:
        yield {name: stack.enter_context(Service(name, folder, **settings)) for name in WORKERS}


@pytest.fixture(scope="package", params=["sqlite", "postgresql"])
def new_site(request, workers, telemetry, tmp_path_factory):
    """Makes a deployment with an empty database."""

    def make():
        url = request.getfixturevalue("postgres").new_database() if request.param == "postgresql" else ""
        addresses = {f"{name}_address": worker.address for name, worker in workers.items()}
        return Site(tmp_path_factory.mktemp("site"), database_url=url, **addresses, **telemetry)

    return make


@pytest.fixture(scope="package")
def site(new_site):
    with new_site() as site:
        yield site


@pytest.fixture(scope="session")
def owner(dev):
    return DigitSpeaker(dev, "jackson")


@pytest.fixture(scope="session")
def stranger(dev):
    return DigitSpeaker(dev, "george")


@pytest.fixture
def tenant(site, owner):
    return Tenant(site, owner)


@pytest.fixture
def enrolled(tenant):
    tenant.enroll()
    return tenant
