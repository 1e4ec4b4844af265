"""Times every RPC and client command on small and large inputs: python benchmarks/interfaces.py SPEECH_DEV

Each figure is the median wall time of a few runs, in milliseconds, against a real `voxgate serve`.
"""

import argparse
import io
import os
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av
import numpy as np
import soxr
from rich import print as show
from rich.table import Table
from workload import FORMAT, Server, as_pcm, chunks

from voxgate.client import Level, recording
from voxgate.client.calls import method_for
from voxgate.lab.corpus import read_utterances
from voxgate.runtime.speech import SAMPLE_RATE, Floats
from voxgate.v1 import admin_pb2 as admin
from voxgate.v1 import operator_pb2 as operator
from voxgate.v1.authentication_pb2 import LEVEL_ANSWER_ONLY

_RUNS = 3
# Container, codec, sample rate and layout.
_FILES = {
    "WAV": ("wav", "pcm_s16le", 16_000, "mono"),
    "WAV, 48 kHz stereo": ("wav", "pcm_s24le", 48_000, "stereo"),
    "FLAC": ("flac", "flac", 44_100, "mono"),
    "MP3": ("mp3", "libmp3lame", 44_100, "stereo"),
    "Ogg Opus": ("ogg", "libopus", 48_000, "mono"),
    "M4A": ("mp4", "aac", 44_100, "mono"),
}


class Timings:
    def __init__(self, title: str, *columns: str) -> None:
        self._table = Table(title, *columns)
        self._seconds: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
        self.column = 0

    @contextmanager
    def of(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self._seconds[name][self.column].append(time.perf_counter() - started)

    def run(self, name: str, work: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        with self.of(name):
            return work(*arguments, **options)

    def show(self) -> None:
        for name, columns in self._seconds.items():
            self._table.add_row(name, *(f"{statistics.median(each) * 1000:.1f}" for each in columns.values()))
        show(self._table)


def encoded(samples: Floats, container: str, codec: str, rate: int, layout: str) -> bytes:
    frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples[None]), "fltp", "mono")
    frame.sample_rate, file = SAMPLE_RATE, io.BytesIO()
    with av.open(file, "w", container) as output:
        stream = output.add_stream(codec, rate, layout=layout)
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


def time_audio(server: Server, speech: Floats, folder: Path) -> None:
    """`speech` is a minute or more of one voice."""
    client, timings = server.client, Timings("Audio of", "1 s, or 12 s to enrol", "6 s, or 30 s", "60 s")
    client.call(admin.UpdateTenantRequest(policy=admin.Policy(minimum_level=LEVEL_ANSWER_ONLY)), admin.Tenant)
    questions = {
        "Street?": "Elm Street",
        "Saying?": ["a stitch in time saves nine " * 3 + n for n in "abcde"],
    }
    for timings.column, lengths in enumerate(((1, 12), (6, 30), (60, 60))):
        reply, passage = (speech[SAMPLE_RATE:][: seconds * SAMPLE_RATE] for seconds in lengths)
        files = {name: encoded(reply, *form) for name, form in _FILES.items()}
        (folder / "reply.wav").write_bytes(files["WAV"])
        (folder / "passage.wav").write_bytes(encoded(passage, *_FILES["WAV"]))
        again = {"consent": True, "replace": True}
        for _ in range(_RUNS):
            timings.run(
                "voxgate enroll", server.run, "enroll", "u", folder / "passage.wav", "--consent", "--replace"
            )
            live = chunks(as_pcm(passage), 0.02, paced=False)
            timings.run("EnrollStream", client.enroll_stream, "u", live, format=FORMAT, **again)
            for question, answers in questions.items():
                audio = recording(as_pcm(passage), FORMAT)
                timings.run("Enroll", client.enroll, "u", audio, questions={question: answers}, **again)
                challenge = client.challenge("u", level=Level.ANSWER_ONLY)
                name = "one short answer" if isinstance(answers, str) else "five long answers"
                timings.run(f"Authenticate, {name}", client.authenticate, challenge.id, files["WAV"])
            challenge = client.challenge("u", level=Level.CODE)
            timings.run("voxgate respond", server.run, "respond", challenge.id, folder / "reply.wav")
            challenge, live = (
                client.challenge("u", level=Level.CODE),
                chunks(as_pcm(reply), 0.02, paced=False),
            )
            timings.run("AuthenticateStream", client.authenticate_stream, challenge.id, live, format=FORMAT)
            live = chunks(as_pcm(reply), 0.02, paced=False)
            timings.run("VerifyStream", client.verify_stream, "u", live, format=FORMAT, speech_seconds=30)
            timings.run("voxgate verify", server.run, "verify", "u", folder / "reply.wav")
            for name, file in files.items():
                client.unlock("u")
                timings.run(f"Verify, {name}", client.verify, "u", file)
            timings.run("ExportUser", client.export, "u")
            timings.run(
                "voxgate users export", server.run, "users", "export", "u", "--out", folder / "u.json"
            )
            (folder / "u.json").unlink()
            timings.run("DeleteUser", client.delete, "u")
    timings.show()


def time_calls(server: Server, timings: Timings) -> None:
    client, user = server.client, server.users.pop()

    def call(request: Any) -> Any:
        path, *codecs = method_for(request)
        with timings.of(path.rpartition("/")[2]):
            if isinstance(request, operator.RebuildVoiceprintsRequest):
                return list(client.channel.unary_stream(path, *codecs)(request, metadata=client.metadata))
            return client.channel.unary_unary(path, *codecs)(request, metadata=client.metadata)

    reply = server.challenge(user)
    client.authenticate(reply.challenge_id, recording(reply.pcm, FORMAT))
    timings.run("CreateChallenge", client.challenge, user.name)
    timings.run("GetDecision", client.decision, reply.challenge_id)
    timings.run("GetSigningKeys", client.signing_keys)
    timings.run("GetUser", client.user, user.name)
    timings.run("ListUsers", client.users, page_size=1000)
    timings.run("SetQuestion", client.set_question, user.name, "Pet?", "Xiomara")
    timings.run("DeleteQuestion", client.delete_question, user.name, "Pet?")
    timings.run("ProvisionTotp", client.provision_totp, user.name)
    timings.run("UnlockUser", client.unlock, user.name)
    key = call(admin.CreateKeyRequest(name="timed", scopes=[admin.SCOPE_AUTHENTICATE]))
    call(admin.RevokeKeyRequest(key_id=call(admin.RotateKeyRequest(key_id=key.id)).id))
    for request in (
        admin.GetTenantRequest(),
        admin.UpdateTenantRequest(policy=admin.Policy(audit_retention_days=400)),
        admin.ListKeysRequest(),
        admin.RotateSigningKeyRequest(),
        admin.ListAuditEventsRequest(page_size=1000),
        operator.CreateTenantRequest(tenant=admin.Tenant(name="timed")),
        operator.ListTenantsRequest(),
        operator.DeleteTenantRequest(name="timed"),
        operator.ActivateModelRequest(version=call(operator.ListModelsRequest()).models[0].version),
        operator.RebuildVoiceprintsRequest(),
        operator.RetireModelsRequest(),
    ):
        call(request)
    with Path(server.environment["VOXGATE_DATA_DIR"], "master.keys").open("a") as keys:
        keys.write(timings.run("voxgate master-key new", server.run, "master-key", "new"))
    call(operator.RotateMasterKeyRequest())
    for command in (
        "--help",
        "challenge USER",
        f"decision {reply.challenge_id}",
        "audit",
        "migrate",
        *(f"users {verb}" for verb in ("list", "show USER", "unlock USER", "totp USER --reset")),
        *(f"keys {verb}" for verb in ("list", "signing", "current")),
        *(f"tenants {verb}" for verb in ("list", "show", "create timed", "delete timed")),
        *(f"models {verb}" for verb in ("fetch", "list", "rebuild", "retire")),
        "master-key rotate",
    ):
        name = f"voxgate {command.replace(reply.challenge_id, 'ID')}"
        timings.run(name, server.run, *command.replace("USER", user.name).split())
    timings.run("OptOutUser", client.opt_out, user.name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dev", type=Path, help="a folder with the speech sets digits and read")
    dev, by_speaker = parser.parse_args().dev, defaultdict(list)
    for each in read_utterances(dev / "read"):
        if each.role in ("enroll", "extra"):
            by_speaker[each.speaker].append(soxr.resample(*each.audio(), SAMPLE_RATE))
    speech = max(map(np.concatenate, by_speaker.values()), key=len)
    with Server(dev / "digits", os.sched_getaffinity(0)) as server, tempfile.TemporaryDirectory() as folder:
        time_audio(server, speech, Path(folder))
        timings = Timings("With", "24 users", "240 users")
        for timings.column, batches in enumerate((range(1), range(1, 10))):
            for batch in batches:
                server.enroll_everyone(f"-{batch}")
            for _ in range(_RUNS):
                time_calls(server, timings)
        timings.show()


if __name__ == "__main__":
    main()
