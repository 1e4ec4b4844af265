"""Latency with 100 stored users and with 100,000."""

import time
from dataclasses import replace

from sqlalchemy import text

from tests.faults.cluster import unlimited_key
from tests.faults.copies import add_copies, store
from tests.faults.traffic import announce, with_client
from voxgate.client import AsyncClient, Client
from voxgate.load.attempts import Attempt, Scenario, Workload
from voxgate.load.population import Population
from voxgate.load.report import Report

FIRST_KEY = "a key that only this test knows"
LOGINS = Workload(Scenario.LOGIN, rate=1, seconds=1)

# Rows of the real size that nobody logs in as, so they need not be sealed one by one.
_FILLERS = text("""
    WITH made AS (
        INSERT INTO users SELECT (jsonb_populate_record(users, jsonb_build_object(
            'id', md5(id || number), 'name', name || '-' || number))).*
        FROM users, generate_series(1, :count) AS number WHERE name = :name RETURNING id
    )
    INSERT INTO voiceprints SELECT made.id, scorer, model, sealed_data
    FROM made, voiceprints JOIN users ON users.id = owner WHERE users.name = :name
""")


def site(cluster, originals, slot, batches, real, fillers):
    """A gateway on a database of its own. Those who log in are spread through its tables."""
    url, members = cluster.postgres.new_database(), []
    cluster.start(("gateway", slot), database_url=url, api_key=FIRST_KEY)
    for _ in range(batches):
        members += add_copies(cluster, originals, real, url)
        with store(cluster, url) as (tx, _):
            tx.execute(_FILLERS, {"count": fillers, "name": members[-1].user_id})
    with store(cluster, url) as (tx, _):
        tx.execute(text("ANALYZE; CHECKPOINT"))
        users, size = tx.execute(
            text("SELECT count(*), pg_database_size(current_database()) FROM users")
        ).one()
    assert users == batches * (real + fillers)
    announce(f"{users} users", f"{size / 1e9:.2f} GB")
    with Client(cluster.addresses["gateway"][slot], FIRST_KEY) as operator:
        key = unlimited_key(operator)
    return cluster.addresses["gateway"][slot], key, Population(originals.voices, members)


def test_latency_does_not_grow_with_the_users(cluster, originals):
    # 102 and 300 are multiples of the six voices, so both sites hear the same replies in the same order.
    few_address, few_key, few = site(cluster, originals, 1, batches=1, real=102, fillers=0)
    many_address, many_key, many = site(cluster, originals, 2, batches=10, real=30, fillers=9970)
    few_samples, many_samples = [], []

    async def in_turn(few_client):
        """One login at each in turn, so that whatever else the machine does falls on both."""
        async with AsyncClient(many_address, many_key) as many_client:
            sites = [(few_client, few, few_samples), (many_client, many, many_samples)]
            for number in range(300):
                for client, population, samples in sites[:: 1 if number % 2 else -1]:
                    now = time.monotonic()
                    sample = await Attempt(client, population, LOGINS, number).make(now, now)
                    samples.append(replace(sample, latency=sample.ended))

    with_client(cluster, in_turn, few_address, few_key)
    for slot in (1, 2):
        cluster.drain("gateway", slot)
    small, large = Report.of(few_samples[12:]), Report.of(many_samples[12:])
    announce("challenge and reply, ms", f"{small.latency_ms} with few users, {large.latency_ms} with many")
    assert not small.errors and not large.errors
    assert large.latency_ms["p50"] <= 1.1 * small.latency_ms["p50"]
