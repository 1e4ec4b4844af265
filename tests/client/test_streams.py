"""Both clients' streams, against a gateway that does only what each test needs."""

import asyncio
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
import pytest

from voxgate.client import ApiError, AsyncClient, Client, pcm16
from voxgate.v1 import users_pb2, users_pb2_grpc

pytestmark = pytest.mark.timeout(60)

CHUNK = bytes(640)
TARGET = 3
OPTIONS = {"format": pcm16(16_000), "consent": True}


class Gateway(users_pb2_grpc.UserServiceServicer):
    """Takes each chunk for a second of speech."""

    def __init__(self, fail_after=None):
        self.fail_after = fail_after

    def EnrollStream(self, requests, context):
        for seconds, _ in enumerate(requests):
            if seconds == self.fail_after:
                context.abort(grpc.StatusCode.UNAVAILABLE, "A worker is down.")
            progress = users_pb2.Progress(speech_seconds=seconds, target_seconds=TARGET)
            yield users_pb2.EnrollStreamResponse(progress=progress)
        yield users_pb2.EnrollStreamResponse(user=users_pb2.User(speech_seconds=seconds))


@contextmanager
def serving(gateway):
    server = grpc.server(ThreadPoolExecutor(8))
    users_pb2_grpc.add_UserServiceServicer_to_server(gateway, server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        yield f"127.0.0.1:{port}"
    finally:
        server.stop(0).wait()


def enroll_blocking(address, audio):
    with Client(address, "key") as client:
        return client.enroll_stream("alice", audio, **OPTIONS)


def enroll_async(address, audio):
    async def enroll():
        async with AsyncClient(address, "key") as client:
            return await client.enroll_stream("alice", audio, **OPTIONS)

    return asyncio.run(enroll())


both = pytest.mark.parametrize("enroll", [enroll_blocking, enroll_async])


def test_an_enrolment_closes_while_its_source_blocks():
    later = threading.Event()

    def microphone():
        yield from [CHUNK] * TARGET
        later.wait()

    with serving(Gateway()) as address:
        assert enroll_blocking(address, microphone()).speech_seconds == TARGET
    later.set()


def test_an_enrolment_closes_while_its_source_waits():
    async def microphone():
        for _ in range(TARGET):
            yield CHUNK
        await asyncio.Event().wait()

    with serving(Gateway()) as address:
        assert enroll_async(address, microphone()).speech_seconds == TARGET


@both
def test_an_endless_source_is_left_and_a_short_one_closes_the_stream(enroll):
    with serving(Gateway()) as address:
        assert enroll(address, itertools.repeat(CHUNK)).speech_seconds >= TARGET
        assert enroll(address, [CHUNK]).speech_seconds == 1


@both
def test_a_source_that_fails_enrols_nobody(enroll):
    def microphone():
        yield CHUNK
        raise OSError("unplugged")

    with serving(Gateway()) as address, pytest.raises(OSError, match="unplugged"):
        enroll(address, microphone())


@both
def test_a_refused_call_reads_no_audio(enroll):
    audio = iter([CHUNK])
    with serving(Gateway(fail_after=0)) as address, pytest.raises(ApiError, match="A worker is down"):
        enroll(address, audio)
    assert list(audio) == [CHUNK]


def test_a_failure_during_a_write_keeps_its_reason():
    async def reasons(address):
        async with AsyncClient(address, "key") as client:
            calls = (client.enroll_stream("alice", itertools.repeat(CHUNK), **OPTIONS) for _ in range(400))
            return {error.reason for error in await asyncio.gather(*calls, return_exceptions=True)}

    with serving(Gateway(fail_after=2)) as address:
        assert asyncio.run(reasons(address)) == {"UNAVAILABLE"}
