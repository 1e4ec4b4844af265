"""`voxgate load` against a real server, and its arithmetic."""

import asyncio
import json
import math
import time

import pytest

from tests.deploy.telemetry import scrape, total
from tests.processes import Service, model_settings, run
from voxgate.client import Client
from voxgate.load.attempts import Sample
from voxgate.load.microphone import Microphone
from voxgate.load.report import Report
from voxgate.load.voices import Clip, read_voices
from voxgate.runtime.errors import SetupError


@pytest.fixture(scope="module")
def server(available, tmp_path_factory):
    folder = tmp_path_factory.mktemp("load")
    with Service("all", folder, metrics_address="127.0.0.1:0", **model_settings(available)) as service:
        assert service.address
        service.key = (folder / "data/api.key").read_text()
        yield service


def load(server, speech, options):
    return run("load", speech, *options.split(), address=server.address, api_key=server.key)


def test_logins_are_reported_as_the_gateway_counted_them(server, dev, tmp_path):
    options = f"--rate 4 --seconds 2 --users 2 --impostors 0.3 --json --plot {tmp_path}/run.png"
    before = total(scrape(server), "voxgate_decisions_total", outcome="ACCEPT")
    result = load(server, dev / "digits", options)
    assert result.returncode == 0, result.stdout + result.stderr
    report = json.loads(result.stdout)
    assert report["attempts"] == sum(report["genuine"].values()) + sum(report["impostor"].values()) == 8
    assert report["impostor"].keys() == {"REJECT"}
    accepted = total(scrape(server), "voxgate_decisions_total", outcome="ACCEPT") - before
    assert report["genuine"]["ACCEPT"] == accepted > 0
    assert report["served"] == accepted + report["impostor"]["REJECT"]
    assert (tmp_path / "run.png").read_bytes().startswith(b"\x89PNG")
    with Client(server.address, server.key) as client:
        assert not client.users().users


@pytest.mark.parametrize(("scenario", "outcome"), [("verify", "ACCEPT"), ("enroll", "ENROLLED")])
def test_streams_from_a_speech_set(server, dev, scenario, outcome):
    options = f"--scenario {scenario} --stream --speed 20 --rate 3 --seconds 1 --users 1 --impostors 0"
    result = load(server, dev / "read", options)
    assert result.returncode == 0, result.stdout + result.stderr
    assert outcome in result.stdout


@pytest.mark.parametrize(
    ("options", "complaint"), [("--users 1", "Give a folder of digits"), ("--rate inf", "at most 10,000,000")]
)
def test_what_cannot_be_run_is_refused(server, dev, options, complaint):
    result = load(server, dev / "read", options)
    assert result.returncode == 2 and complaint in result.stderr


def test_a_folder_with_too_few_takes_is_refused(tmp_path):
    (tmp_path / "7_ada_0.wav").touch()
    with pytest.raises(SetupError, match="ada needs more than 6 takes"):
        read_voices(tmp_path, most=2)


def test_only_right_decisions_count_as_served():
    cases = [
        (True, "ACCEPT", None),
        (False, "REJECT", None),
        (True, "REJECT", None),
        (False, "ACCEPT", None),
        (False, "INCONCLUSIVE", None),
    ]
    samples = [Sample("u", 0, 2, (n + 1) / 10, *case) for n, case in enumerate(cases)]
    report = Report.of([*samples, Sample("u", 0, 4, 0.001, False, None, "USER_LOCKED")])
    assert (report.served, report.served_per_second) == (2, 0.5)
    assert (report.false_accepts, report.false_rejects, report.errors) == (1, 1, {"USER_LOCKED": 1})
    assert report.latency_ms == {"p50": 300, "p95": 480, "p99": 496}


@pytest.mark.parametrize("speed", [10, math.inf])
def test_a_stalled_stream_does_not_move_the_end_of_speech(speed):
    clip = Clip(bytes(range(250)) * 16, rate=8000)
    microphone = Microphone(clip, chunk_seconds=0.02, speed=speed, silence_seconds=0.1)

    async def listen():
        chunks = microphone.chunks()
        first = await anext(chunks)
        stalled = time.monotonic()
        await asyncio.sleep(0.2)
        return stalled, first + b"".join([chunk async for chunk in chunks])

    stalled, heard = asyncio.run(listen())
    assert heard.startswith(clip.data) and set(heard[len(clip.data) :]) == {0}
    assert microphone.speech_end <= stalled + clip.seconds / speed
