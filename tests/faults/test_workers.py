"""Workers that die, freeze or restart while people log in."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from threading import Event
from urllib.error import HTTPError

import pytest

from tests.deploy.telemetry import http_get, metrics_url, scrape, total
from tests.faults.copies import marks_against
from tests.faults.traffic import DEADLINE, FULL, announce, assert_decided_rightly, logins, run_load, summary
from tests.servers import wait_until
from voxgate.client import ApiError, Client, Outcome, pcm16
from voxgate.gateway.settings import WORKERS
from voxgate.load.attempts import Scenario, Workload
from voxgate.load.report import Report

SOME_WORKERS = WORKERS if FULL else ["speaker"]


def retries(cluster, name):
    return total(scrape(cluster.services["gateway"][0]), "voxgate_worker_failures_total", stage=name)


def unavailable(cluster):
    return total(scrape(cluster.services["gateway"][0]), "voxgate_calls_total", result="UNAVAILABLE")


def open_calls(service):
    return total(scrape(service), "voxgate_open_calls")


def reached(cluster, name):
    cluster.models()
    return total(scrape(cluster.services["gateway"][0]), "voxgate_replicas", stage=name)


def test_killing_one_of_two_replicas_fails_no_login(cluster, population):
    cluster.start(*((name, 1) for name in SOME_WORKERS))
    with logins(cluster, population) as traffic:
        for name in SOME_WORKERS:
            traffic.wait_for(3)
            before = retries(cluster, name)
            # A short call is seldom hit by chance, so the victim is held still until it has some in hand.
            while not (hit := retries(cluster, name) - before):
                if 1 not in cluster.services[name]:
                    cluster.start((name, 1))
                wait_until(lambda name=name: reached(cluster, name) == 2, 60)
                cluster.services[name][1].process.send_signal(signal.SIGSTOP)
                time.sleep(1.5)
                cluster.kill(name, 1)
                traffic.wait_for(4)
            announce(f"kill -9 of a {name} replica", f"{hit:.0f} calls made again")
    announce("kill -9 of one of two replicas", summary(traffic.report))
    assert not traffic.report.errors
    assert_decided_rightly(traffic.report)


@pytest.mark.parametrize("fault", ["down", "frozen"])
@pytest.mark.parametrize("name", SOME_WORKERS)
def test_with_no_replica_nobody_is_let_in_or_locked_out(cluster, new_population, name, fault):
    population, before = new_population(3), unavailable(cluster)
    if fault == "down":
        cluster.kill(name, 0)
    else:
        cluster.signal(name, signal.SIGSTOP)
    try:
        # Six attempts each, where five failures would lock. Rounds of three stay within their tries.
        workload = Workload(Scenario.LOGIN, rate=12, seconds=0.75, impostors=0.3)
        streamed = replace(workload, stream=True, speed=20, chunk_seconds=0.1)
        unary, streams = run_load(cluster, population, workload), run_load(cluster, population, streamed)
    finally:
        if fault == "down":
            cluster.start((name, 0))
        else:
            cluster.signal(name, signal.SIGCONT)
    samples = unary + streams
    slowest = max(sample.ended - sample.arrived for sample in samples)
    announce(f"every {name} replica {fault}", f"{Report.of(samples).errors}, the slowest in {slowest:.1f} s")
    assert {sample.error for sample in samples} == {"UNAVAILABLE"}
    assert unavailable(cluster) - before == len(samples)
    assert slowest < DEADLINE
    cluster.wait_until_serving()
    assert not any(marks_against(cluster, population).values())
    after = Report.of(run_load(cluster, population, Workload(Scenario.LOGIN, rate=12, seconds=0.5)))
    assert after.served and not after.errors


def test_a_short_deadline_is_kept_while_a_worker_is_frozen(cluster, new_population):
    (member,) = new_population(1).members
    cluster.signal("fusion", signal.SIGSTOP)
    try:
        with Client(cluster.address, cluster.key, timeout=1.5) as client, pytest.raises(ApiError) as caught:
            client.verify(member.user_id, member.voice.probes[0].audio())
    finally:
        cluster.signal("fusion", signal.SIGCONT)
    # The gateway answers 0.2 s before the deadline, which a busy machine can miss.
    assert caught.value.reason in (["UNAVAILABLE"] if FULL else ["UNAVAILABLE", "DEADLINE_EXCEEDED"])


@contextmanager
def paused_stream(cluster, member):
    """A verification that has sent its speech, and whose line stays open until the block ends."""
    clip, resume = member.voice.probes[0], Event()

    def audio():
        yield clip.data
        resume.wait(200)

    with Client(cluster.address, cluster.key) as client, ThreadPoolExecutor(1) as thread:
        decision = thread.submit(client.verify_stream, member.user_id, audio(), format=pcm16(clip.rate))
        try:
            wait_until(lambda: open_calls(cluster.services["speaker"][0]), 60)
            yield client, decision
        finally:
            resume.set()


def test_hanging_up_ends_the_calls_in_the_workers(cluster, new_population):
    with paused_stream(cluster, *new_population(1).members) as (client, _):
        client.close()
        wait_until(lambda: not any(open_calls(replicas[0]) for replicas in cluster.services.values()))


def test_sigterm_lets_a_login_finish(cluster, new_population):
    gateway = cluster.services["gateway"][0]

    def is_draining():
        try:
            http_get(metrics_url(gateway).replace("/metrics", "/readyz"))
        except HTTPError as error:
            return error.code == 503

    with paused_stream(cluster, *new_population(1).members) as (_, decision):
        gateway.process.terminate()
        wait_until(is_draining)
        http_get(metrics_url(gateway).replace("/metrics", "/healthz"))
    assert gateway.process.wait(60) == 0
    cluster.start(("gateway", 0))
    assert decision.result().outcome in (Outcome.ACCEPT, Outcome.REJECT)
