"""The gateway, PostgreSQL and Redis, taken away under load."""

import signal
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from random import Random

import pytest
import redis

from tests.deploy.telemetry import scrape, total
from tests.faults.copies import marks_against
from tests.faults.traffic import (
    FULL,
    MIXED,
    announce,
    assert_decided_rightly,
    logins,
    summary,
    traffic,
    with_client,
)
from tests.servers import wait_until
from voxgate.client import Client
from voxgate.load.attempts import ENROLLED, Scenario, Workload
from voxgate.load.population import Population
from voxgate.v1.authentication_pb2 import OUTCOME_REJECT


@contextmanager
def kill_the_gateway(cluster):
    cluster.kill("gateway", 0)
    yield
    cluster.start(("gateway", 0))


@contextmanager
def crash_postgresql(cluster):
    """An immediate stop writes no checkpoint, so the restart recovers from the log."""
    cluster.postgres.stop()
    yield
    cluster.postgres.start()


@contextmanager
def freeze_redis(cluster):
    cluster.redis.process.send_signal(signal.SIGSTOP)
    yield
    cluster.redis.process.send_signal(signal.SIGCONT)


@contextmanager
def stop_redis(cluster):
    cluster.redis.stop()
    yield
    cluster.redis.start()


@pytest.mark.parametrize("fault", [kill_the_gateway, crash_postgresql])
def test_what_was_acknowledged_survives_and_service_resumes(cluster, population, new_population, fault):
    newcomers, victims = Population(population.voices), new_population(len(population.members))
    loads = [
        (population, MIXED[0]),
        (newcomers, Workload(Scenario.ENROLL, rate=0.7 if FULL else 0.3, seconds=600)),
        (victims, replace(MIXED[0], scenario=Scenario.VERIFY, impostors=1)),
    ]
    with traffic(cluster, *loads) as seen:
        seen.wait_for(4 if FULL else 1, lambda sample: sample.outcome == ENROLLED)
        seen.wait_for(2, lambda sample: sample.outcome == "REJECT")
        with fault(cluster):
            seen.wait_for(3, lambda sample: sample.error)
        seen.wait_for(10 if FULL else 2, lambda sample: sample.outcome == "ACCEPT")
    cluster.wait_until_serving()

    enrolled = {sample.user_id for sample in seen.samples if sample.outcome == ENROLLED}
    with Client(cluster.address, cluster.key) as client:
        for member in newcomers.members:
            if member.user_id in enrolled:
                assert any(client.verify(member.user_id, probe.audio()) for probe in member.voice.probes[:5])
    counted = marks_against(cluster, victims)
    # An ACCEPT would rightly clear a user's failures.
    cleared = {sample.user_id for sample in seen.samples if sample.outcome == "ACCEPT"}
    told = Counter(
        s.user_id for s in seen.samples if s.outcome == "REJECT" and s.user_id in counted.keys() - cleared
    )
    announce(
        fault.__name__, f"{len(enrolled)} enrolments and {told.total()} failures kept; {summary(seen.report)}"
    )
    assert told and all(counted[user].count(OUTCOME_REJECT) >= failures for user, failures in told.items())
    assert {s.error for s in seen.samples if s.user_id not in counted} <= {None, "UNAVAILABLE"}
    with_client(cluster, newcomers.erase)


def test_a_challenge_outlives_the_gateway_that_made_it(cluster, new_population):
    (member,) = new_population(1).members
    cluster.start(("gateway", 1))
    with Client(cluster.addresses["gateway"][1], cluster.key) as client:
        challenges = [client.challenge(member.user_id, level="code") for _ in range(5)]
    cluster.kill("gateway", 1)
    with Client(cluster.address, cluster.key) as client:
        replies = (
            (each.id, member.voice.say(each.rounds[0].digits, Random(0)).audio()) for each in challenges
        )
        assert any(client.authenticate(*reply) for reply in replies)


def test_redis_changes_no_decision(cluster, population, new_population):
    members, voices = new_population(len(population.voices)).members, population.voices

    def decisions():
        """Each user's own voice and another's, with the evidence to the last bit."""
        with Client(cluster.address, cluster.key) as client:
            made = []
            for member in members:
                for voice in (member.voice, voices[voices.index(member.voice) - 1]):
                    decision = client.verify(member.user_id, voice.probes[0].audio(), diagnostics=True)
                    made.append((decision.outcome, decision.diagnostics.rounds[0].identity))
                client.unlock(member.user_id)
            return made

    def lookups(result):
        return total(scrape(cluster.services["speaker"][0]), "voxgate_cohort_cache_total", result=result)

    expected = decisions()
    with logins(cluster, population) as seen:
        hits = lookups("hit")
        wait_until(lambda: lookups("hit") > hits, 100)
        assert decisions() == expected
        misses = lookups("miss")
        with redis.Redis.from_url(cluster.redis.url) as connection:
            connection.flushall()
        assert decisions() == expected and lookups("miss") > misses
        for fault in (freeze_redis, stop_redis):
            errors = lookups("error")
            with fault(cluster):
                wait_until(lambda errors=errors: lookups("error") > errors, 100)
                assert decisions() == expected
    announce(
        "Redis flushed, frozen and stopped", f"{len(expected)} decisions the same; {summary(seen.report)}"
    )
    assert not seen.report.errors
    assert_decided_rightly(seen.report)
