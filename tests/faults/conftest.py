"""One cluster for all the faults. Each test leaves it serving."""

import pytest

from tests.deploy.telemetry import Collector
from tests.faults.cluster import Cluster
from tests.faults.copies import add_copies
from tests.faults.traffic import FULL, with_client
from voxgate.load.population import Population
from voxgate.load.voices import read_voices
from voxgate.v1 import admin_pb2


@pytest.fixture(scope="package")
def collector():
    with Collector() as collector:
        yield collector


@pytest.fixture(scope="package")
def running(available, collector, tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"), available, replicas=1)
    # Measurements are of the default, which has no tracing.
    cluster.settings["otlp_endpoint"] = "" if FULL else collector.endpoint
    with cluster:
        policy = admin_pb2.Policy(minimum_level="LEVEL_CODE")
        cluster.operator.call(admin_pb2.UpdateTenantRequest(policy=policy), admin_pb2.Tenant)
        yield cluster


@pytest.fixture
def cluster(running):
    running.wait_until_serving()
    return running


@pytest.fixture(scope="package")
def originals(running, dev):
    population = Population(read_voices(dev / "digits", most=6 if FULL else 2))
    with_client(running, lambda client: population.grow(client, len(population.voices)), timeout=120)
    return population


@pytest.fixture
def new_population(cluster, originals):
    """Makes users with clean records, and erases them afterwards."""
    made = []

    def make(users):
        made.append(Population(originals.voices, add_copies(cluster, originals, users)))
        return made[-1]

    yield make
    cluster.wait_until_serving()
    for population in made:
        with_client(cluster, population.erase, timeout=60)


@pytest.fixture
def population(new_population):
    return new_population(48 if FULL else 24)
