"""The gateway's view of a worker's name, as replicas come and go behind it."""

import asyncio
import socket
import time
from contextlib import aclosing

import pytest

from tests.servers import free_port
from voxgate.gateway.workers.calls import Route, Stream
from voxgate.gateway.workers.replicas import Replicas
from voxgate.internal.v1 import speaker_pb2_grpc
from voxgate.internal.v1.speaker_pb2 import ScoreRequest, ScoreResponse
from voxgate.runtime.errors import Unavailable
from voxgate.runtime.interceptor import Interceptor
from voxgate.runtime.server import Server
from voxgate.runtime.settings import ServerSettings
from voxgate.runtime.worker import WorkerService


class HeldSpeaker(speaker_pb2_grpc.SpeakerServiceServicer):
    """Answers with its own address, when it is told to."""

    def __init__(self, ip):
        self.ip, self.calls, self.go = ip, asyncio.Queue(), asyncio.Event()

    async def Score(self, request_iterator, context):
        async for _ in request_iterator:
            pass
        self.calls.put_nowait(context.time_remaining())
        await self.go.wait()
        return ScoreResponse(ivector=self.ip.encode())


class Name:
    def __init__(self, monkeypatch):
        self.port, self.ips, self._servers, resolve = free_port(), [], [], socket.getaddrinfo
        monkeypatch.setattr(
            socket,
            "getaddrinfo",
            lambda _, *args, **kwargs: [resolve(ip, *args, **kwargs)[0] for ip in self.ips],
        )
        self.replicas = Replicas("speaker", f"speaker:{self.port}", ServerSettings(allow_insecure=True))

    async def add(self, ip):
        speaker = HeldSpeaker(ip)
        worker = WorkerService("v1", [], [speaker], max_queue=1)
        self._servers.append(Server(Interceptor(worker.admit, 100), [worker, speaker]))
        await self._servers[-1].start(f"{ip}:{self.port}", None)
        self.ips.append(ip)
        return speaker

    async def score(self, messages=1, seconds=60):
        with Stream(Route(self.replicas, "Score", ScoreResponse, "v1", time.monotonic() + seconds)) as stream:
            for left in reversed(range(messages)):
                await stream.send(ScoreRequest(), last=not left)
            return (await stream.receive()).ivector.decode()

    async def aclose(self):
        await self.replicas.close()
        for server in self._servers:
            await server.stop(0)


@pytest.fixture
def with_name(monkeypatch):
    async def run(story):
        async with aclosing(Name(monkeypatch)) as name:
            await story(name)

    return lambda story: asyncio.run(run(story))


@pytest.mark.parametrize("messages", [1, 3])
def test_a_replica_that_leaves_the_name_finishes_its_calls_and_gets_no_more(with_name, messages):
    async def story(name):
        old = await name.add("127.0.0.2")
        under_way = asyncio.create_task(name.score(messages))
        await old.calls.get()
        name.ips.clear()
        new = await name.add("127.0.0.3")
        new.go.set()
        await name.replicas.refresh()
        assert await name.score() == new.ip
        old.go.set()
        assert await under_way == old.ip

    with_name(story)


def test_calls_go_to_the_least_busy_replica_with_their_deadline(with_name):
    async def story(name):
        speakers = [await name.add(ip) for ip in ("127.0.0.2", "127.0.0.3")]
        await name.replicas.refresh()
        calls = asyncio.gather(*(name.score(seconds=50) for _ in range(10)))
        for speaker in speakers:
            assert all([0 < await speaker.calls.get() < 51 for _ in range(5)])
        for speaker in speakers:
            speaker.go.set()
        assert sorted(await calls) == sorted(5 * name.ips)

    with_name(story)


def test_a_call_waits_for_a_successor_but_not_for_ever(with_name):
    async def story(name):
        with pytest.raises(Unavailable):
            await name.score()
        speaker = await name.add("127.0.0.2")
        speaker.go.set()
        await name.replicas.refresh()
        assert await name.score() == speaker.ip
        name.ips.clear()
        await name.replicas.refresh()
        call = asyncio.create_task(name.score())
        await asyncio.sleep(0.1)
        successor = await name.add("127.0.0.3")
        successor.go.set()
        assert await call == successor.ip

    with_name(story)
