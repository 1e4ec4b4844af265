"""What one login leaves in the traces, metrics and logs of six processes."""

import json
import subprocess
import sys
from random import Random
from urllib.error import HTTPError

import pytest

from tests.deploy.telemetry import http_get, metrics_url, scrape, total
from tests.faults.traffic import with_client
from tests.servers import wait_until
from voxgate.client import pcm16
from voxgate.gateway.settings import WORKERS

TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"


def test_a_login_is_one_trace_through_every_service(cluster, new_population, collector):
    (member,) = new_population(1).members
    gateway = cluster.services["gateway"][0]
    before = scrape(gateway)

    async def log_in(client):
        challenge = await client.challenge(member.user_id, level="code")
        reply = member.voice.say(challenge.rounds[0].digits, Random(0))
        client.metadata += (("traceparent", f"00-{TRACE}-00f067aa0ba902b7-01"), ("x-request-id", "order-17"))
        return await client.authenticate_stream(challenge.id, [reply.data], format=pcm16(reply.rate))

    decision = with_client(cluster, log_in)

    def spans():
        found = {
            span.name.rpartition("/")[2]: span for span in collector.spans if span.trace_id.hex() == TRACE
        }
        return len(found) == 6 and found

    by_method = wait_until(spans, 60)
    root = by_method.pop("AuthenticateStream")
    assert by_method.keys() == {"Extract", "Spot", "Score", "Classify", "Weigh"}
    assert {span.parent_span_id for span in by_method.values()} == {root.span_id}
    assert all(b"order-17" in span.SerializeToString() for span in by_method.values())

    (line,) = (json.loads(line) for line in gateway.log.splitlines() if "order-17" in line)
    assert (line["result"], line["trace_id"]) == ("OK", TRACE)

    after = scrape(gateway)

    def rise(name, **labels):
        return total(after, name, **labels) - total(before, name, **labels)

    assert rise("voxgate_decisions_total", level="code", outcome=decision.outcome) == 1
    assert rise("voxgate_calls_total", method="AuthenticateStream", result="OK") == 1
    assert all(rise("voxgate_stage_seconds_count", stage=name) for name in WORKERS if name != "feature")
    assert member.user_id not in after + str(collector.spans)


def test_other_paths_are_not_served(cluster):
    with pytest.raises(HTTPError, match="404"):
        http_get(metrics_url(cluster.services["gateway"][0]).replace("metrics", "debug"))


def test_without_an_endpoint_opentelemetry_is_not_imported():
    code = (
        "import sys, voxgate.cli.serving, voxgate.gateway.service; sys.exit('opentelemetry' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
