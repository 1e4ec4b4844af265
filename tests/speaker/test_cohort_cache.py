import signal

import numpy as np
import pytest
import redis

from tests.servers import Redis
from tests.speaker.classic_voices import enrolment, recordings, reply, speakers, systems
from voxgate.models.bundle import Bundle
from voxgate.speaker import cohort_cache
from voxgate.speaker.classic import ClassicSystems
from voxgate.speaker.cohort_cache import CohortCache
from voxgate.speaker.settings import SpeakerSettings

MALE = 8.0
MEMBERS = np.arange(100, 150)


@pytest.fixture
def server(tmp_path, monkeypatch):
    # A busy test machine must not pass for an outage.
    monkeypatch.setattr(cohort_cache, "_TIMEOUT_SECONDS", 1)
    with Redis(tmp_path) as started:
        yield started


@pytest.fixture
def client(server):
    with redis.Redis.from_url(server.url) as connected:
        yield connected


def test_miss_hit_reenrolment_deletion_and_outage(dev, server, client):
    (name,) = speakers(dev, "m", 1)
    cached = ClassicSystems(Bundle(), SpeakerSettings(redis_url=server.url, cohort_cache_seconds=600))
    first, second = (cached.build(*enrolment(dev, name, role=role))[0] for role in ("enroll", "extra"))
    heard = reply(recordings(dev, name, "probe")[0])

    def score(chosen, voiceprints):
        return chosen.score(chosen.prepare(*heard), chosen.load_claim(voiceprints, MALE))

    def lookups():
        return [client.info("stats")[f"keyspace_{kind}"] for kind in ("misses", "hits")]

    without_redis = score(systems(), first)
    assert (score(cached, first), lookups()) == (without_redis, [1, 0])
    assert (score(cached, first), lookups()) == (without_redis, [1, 1])
    assert client.info("commandstats")["cmdstat_set"]["calls"] == 1
    (key,) = client.keys()
    assert 0 < client.ttl(key) <= 600
    score(cached, second)
    assert len(client.keys()) == 2
    cached.forget(second, MALE)
    assert client.keys() == [key]
    server.stop()
    assert score(cached, first) == without_redis
    cached.forget(first, MALE)


def test_a_frozen_redis_is_waited_for_once_and_used_again_later(server, client, monkeypatch):
    cache, selections = CohortCache(server.url, 60, "pool"), []

    def look_up():
        return cache.get_or_select(b"voiceprint", lambda: selections.append(1) or MEMBERS).tolist()

    look_up()
    server.process.send_signal(signal.SIGSTOP)
    assert look_up() == MEMBERS.tolist()
    server.process.send_signal(signal.SIGCONT)
    assert look_up() == MEMBERS.tolist()
    assert len(selections) == 3
    monkeypatch.setattr(cache, "_resting_until", 0)
    assert look_up() == MEMBERS.tolist()
    assert len(selections) == 3


def test_an_entry_hides_its_cohort_and_is_tied_to_the_pool(server, client):
    for version in ("old", "new"):
        CohortCache(server.url, 60, version).get_or_select(b"voiceprint", lambda: MEMBERS)
    assert len(client.keys()) == 2
    for key in client.keys():  # noqa: SIM118
        assert b"voiceprint" not in key
        assert MEMBERS[:2].astype("<u4").tobytes() not in client.get(key)


def test_a_damaged_or_misplaced_entry_is_selected_again(server, client):
    cache = CohortCache(server.url, 60, "pool")
    cache.get_or_select(b"someone else", lambda: MEMBERS + 1)
    misplaced = client.getdel(*client.keys())
    cache.get_or_select(b"voiceprint", lambda: MEMBERS)
    (key,) = client.keys()
    for entry in (b"", b"short", bytes(240), misplaced):
        client.set(key, entry)
        assert cache.get_or_select(b"voiceprint", lambda: MEMBERS).tolist() == MEMBERS.tolist()
