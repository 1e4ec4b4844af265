"""Times whole logins against the stacks that a user could assemble: python benchmarks/login.py SPEECH_DEV

Each recording goes through every contender in turn, so a busy moment hits them alike. Linux only.
docs/performance.md explains each figure.
"""

import argparse
import json
import os
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import soxr
from peers import KeyphraseSearch, SherpaEmbedding, Transcription
from rich import print as show
from rich.progress import track
from rich.table import Table
from threadpoolctl import threadpool_limits
from workload import FORMAT, Reply, Server, User, chunks

from voxgate.client import Decision, recording
from voxgate.feature.front_end import HOP
from voxgate.feature.spectra import kaldi_fbank
from voxgate.lab.corpus import read_utterances
from voxgate.models.engines import Models
from voxgate.runtime.settings import ModelSettings
from voxgate.runtime.speech import SAMPLE_RATE
from voxgate.speaker.campplus import Embedder

TARGETS = {
    "cpu_vs_fast_peer": "≥ 3",
    "cpu_vs_whisper_peer": "≥ 12",
    "embedding_vs_sherpa": "≥ 2",
    "latency_vs_fast_peer": "≥ 3",
    "streamed_vs_unary": "≤ 1.4",
    "two_core_scaling": "≥ 1.7",
    "decision_after_last_digit_seconds": "≤ 0.5",
    "resident_megabytes": "< 800",
    "ready_seconds": "≤ 5",
    "verify_command_seconds": "< 0.5",
    "enrollment_vs_real_time": "≥ 30",
}
BUILD = Path("build")
_LONGEST_REPLY = 10

Samples = dict[str, list[float]]


def cpu_of(work: Callable[..., object], *arguments: object) -> float:
    started = time.process_time()
    work(*arguments)
    return time.process_time() - started


def unary(server: Server, reply: Reply) -> Decision:
    return server.client.authenticate(reply.challenge_id, recording(reply.pcm, FORMAT))


def streamed(
    server: Server, reply: Reply, chunk_seconds: float = 0.02, paced: bool = True, leave_open: bool = False
) -> tuple[Decision, float]:
    """Also returns the seconds from the last chunk of speech to the decision."""
    spoken_at = []

    def microphone() -> Iterator[bytes]:
        sent = 0
        for chunk in chunks(reply.pcm + bytes(4 * 2 * SAMPLE_RATE * leave_open), chunk_seconds, paced):
            if sent < len(reply.pcm):
                spoken_at.append(time.monotonic())
            sent += len(chunk)
            yield chunk

    decision = server.client.authenticate_stream(reply.challenge_id, microphone(), format=FORMAT)
    return decision, time.monotonic() - spoken_at[-1]


def time_logins(server: Server, models: Models, sherpa: SherpaEmbedding, passes: int) -> Samples:
    """A login that is too long, or was not accepted, is left out for every contender."""
    search, transcribe = KeyphraseSearch(), Transcription(models.folder / "whisper-tiny", BUILD)
    found: Samples = defaultdict(list)
    for index, user in enumerate(track(server.users * (passes + 1), "Logins")):
        before = server.cpu_seconds()
        reply = server.challenge(user)
        accepted = unary(server, reply).accepted
        ours = server.cpu_seconds() - before
        if not accepted:
            server.client.unlock(user.name)
        # The first pass warms up Voxgate, and its last recordings the peers.
        if index < len(server.users) - 2:
            continue
        embedding = cpu_of(sherpa, reply.samples)
        fast, whisper = cpu_of(search, reply.pcm, reply.words), cpu_of(transcribe, reply.samples)
        if index >= len(server.users) and reply.seconds <= _LONGEST_REPLY:
            found["accepted"].append(accepted)
            row = {
                "seconds": reply.seconds,
                "ours": ours,
                "fast": embedding + fast,
                "whisper": embedding + whisper,
            }
            for name, value in row.items() if accepted else ():
                found[name].append(value)
    return found


def time_streams(server: Server, sherpa: SherpaEmbedding) -> Samples:
    """One caller at a time. Replies differ in their codes, so costs are compared for each second of audio."""
    search, found = KeyphraseSearch(), defaultdict(list)

    def cost(user: User, send: Callable[[Server, Reply], object]) -> float:
        before, reply = server.cpu_seconds(), server.challenge(user)
        send(server, reply)
        return (server.cpu_seconds() - before) / reply.seconds

    def paced(server: Server, reply: Reply) -> None:
        found["wait"].append(streamed(server, reply)[1])
        found["fast"].append(cpu_of(sherpa, reply.samples) + cpu_of(search, reply.pcm, reply.words))

    for user in track(server.users, "Streams"):
        live, whole, rushed = (cost(user, send) for send in (paced, unary, partial(streamed, paced=False)))
        found["streamed_vs_unary"].append(live / whole)
        found["unpaced_vs_unary"].append(rushed / whole)
        found["open_wait"].append(streamed(server, server.challenge(user), leave_open=True)[1])
        server.client.unlock(user.name)
    return found


def cost_of_a_crowd(server: Server, send: Callable[[Server, Reply], object]) -> float:
    """CPU for each second of audio, when all users log in a quarter of a second apart."""

    def log_in(place: int, user: User) -> float:
        time.sleep(place / 4)
        send(server, reply := server.challenge(user))
        return reply.seconds

    before = server.cpu_seconds()
    with ThreadPoolExecutor(len(server.users)) as threads:
        seconds = sum(threads.map(log_in, count(), server.users))
    cost = (server.cpu_seconds() - before) / seconds
    for user in server.users:
        server.client.unlock(user.name)
    return cost


def time_embeddings(corpus: Path, models: Models, sherpa: SherpaEmbedding) -> list[float]:
    embedder, ratios = Embedder(models.prepared("campplus")), []

    def ours(samples: np.ndarray) -> np.ndarray:
        return embedder.embed(kaldi_fbank(np.lib.stride_tricks.sliding_window_view(samples, 400)[::HOP]))

    long_enough = (
        soxr.resample(*u.audio(), SAMPLE_RATE) for u in read_utterances(corpus) if u.role == "enroll"
    )
    for index, samples in enumerate(s for s in long_enough if len(s) > 10 * SAMPLE_RATE):
        clip = samples[: int((1 + index % 10) * SAMPLE_RATE)]
        # Their filter banks end 400 Hz lower, so the two are alike but not equal.
        if ours(clip) @ sherpa(clip) < 0.7:
            raise SystemExit("The two embeddings disagree, so they are not doing the same work.")
        ratios.append(cpu_of(sherpa, clip) / cpu_of(ours, clip))
    return ratios


def throughput(server: Server, cores: set[int]) -> float:
    """Accepted logins a second. The client is held to the server's cores, since there may be no others."""
    os.sched_setaffinity(0, cores)
    replies = [server.challenge(user) for user in server.users * 3]
    started = time.monotonic()
    with ThreadPoolExecutor(6) as threads:
        decisions = list(threads.map(lambda reply: unary(server, reply), replies))
    rate = sum(map(bool, decisions)) / (time.monotonic() - started)
    for user in server.users:
        server.client.unlock(user.name)
    return rate


def time_command(server: Server, clip: Path) -> float:
    started = time.monotonic()
    server.run("verify", server.users[0].name, clip)
    return time.monotonic() - started


def measure(dev: Path, passes: int) -> tuple[Samples, Samples]:
    """The figures that have targets, and the times behind them."""
    models, cores = Models.chosen_by(ModelSettings()), sorted(os.sched_getaffinity(0))
    one, two = set(cores[:1]), set(cores[:2])
    for engine in ("campplus", "whisper"):
        models.prepared(engine)
    sherpa = SherpaEmbedding(models.folder / "campplus", BUILD)
    embeddings = time_embeddings(dev / "read", models, sherpa)
    with Server(dev / "digits", one) as small, Server(dev / "digits", two) as server:
        small.enroll_everyone()
        enrollment = server.enroll_everyone()
        logins, streams = time_logins(server, models, sherpa, passes), time_streams(server, sherpa)
        commands = [
            time_command(server, next((dev / "digits").glob(f"7_{server.users[0].speaker}_*")))
            for _ in range(5)
        ]
        ways = (unary, streamed, partial(streamed, chunk_seconds=0.1))
        crowds = np.array([[cost_of_a_crowd(server, send) for send in ways] for _ in range(3)])
        rates = [(throughput(small, one), throughput(server, two)) for _ in range(4)][1:]
        figures = {
            "cpu_vs_fast_peer": np.divide(logins["fast"], logins["ours"]),
            "cpu_vs_whisper_peer": np.divide(logins["whisper"], logins["ours"]),
            "embedding_vs_sherpa": embeddings,
            "latency_vs_fast_peer": [np.median(streams["fast"]) / np.percentile(streams["wait"], 95)],
            "streamed_vs_unary": streams["streamed_vs_unary"],
            "two_core_scaling": [both / single for single, both in rates],
            "decision_after_last_digit_seconds": streams["open_wait"],
            "resident_megabytes": [server.peak_megabytes()],
            "ready_seconds": [server.ready_seconds],
            "verify_command_seconds": commands,
            "enrollment_vs_real_time": [enrollment],
        }
    details = {f"{name}_cpu_ms": np.multiply(logins[name], 1000) for name in ("ours", "fast", "whisper")}
    details |= {"wait_ms": np.multiply(streams["wait"], 1000), "reply_seconds": logins["seconds"]}
    short = np.less(logins["seconds"], 5)
    details |= {
        f"{name}_under_5_s": figures[name][short] for name in ("cpu_vs_fast_peer", "cpu_vs_whisper_peer")
    }
    return figures, details | {
        "unpaced_vs_unary": streams["unpaced_vs_unary"],
        "crowd_streamed_vs_unary": crowds[:, 1] / crowds[:, 0],
        "crowd_100_ms_chunks_vs_unary": crowds[:, 2] / crowds[:, 0],
        "logins_per_second_on_two_cores": [both for _, both in rates],
        "accepted_share": [np.mean(logins["accepted"])],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dev", type=Path, help="a folder with the speech sets digits and read")
    parser.add_argument("--passes", type=int, default=3, help="logins for each of the 24 users")
    arguments = parser.parse_args()
    BUILD.mkdir(exist_ok=True)
    threadpool_limits(1)
    figures, details = measure(arguments.dev, arguments.passes)
    processor = re.search(r"model name\s*: (.*)|$", Path("/proc/cpuinfo").read_text())[1]
    table, report = (
        Table("Measure", "Median", "Least", "Quartiles", "Most", "n", "Target", title=processor),
        {},
    )
    for name, values in (figures | details).items():
        least, low, median, high, most = (
            float(f"{value:.3g}") for value in np.percentile(values, [0, 25, 50, 75, 100])
        )
        report |= {
            name: median,
            f"{name}_spread": {"least": least, "quartiles": [low, high], "most": most, "n": len(values)},
        }
        table.add_row(
            name, *map(str, (median, least, f"{low} to {high}", most, len(values))), TARGETS.get(name)
        )
    (BUILD / "bench.json").write_text(json.dumps(report | {"processor": processor}, indent=1) + "\n")
    show(table)


if __name__ == "__main__":
    main()
