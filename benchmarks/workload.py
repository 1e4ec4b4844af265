"""A real `voxgate serve` with enrolled speakers, and replies of mixed lengths to its challenges."""

import os
import random
import re
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import soxr
from num2words import num2words

from voxgate.client import Client, pcm16, recording
from voxgate.lab.digit_logins import ANSWER, CODE, DigitSpeakers
from voxgate.runtime.speech import SAMPLE_RATE, Floats

FORMAT = pcm16(SAMPLE_RATE)
# With the code, these take from about 3 s to 10 s.
_ANSWER_DIGITS = (2, 4, 6, 8)
_DIGITS_RATE = 8000


def as_pcm(samples: Floats) -> bytes:
    return (samples.clip(-1, 1) * 32767).astype("<i2").tobytes()


@dataclass(frozen=True)
class User:
    name: str
    speaker: str
    answer: str


@dataclass(frozen=True)
class Reply:
    challenge_id: str
    digits: str
    samples: Floats
    pcm: bytes

    @property
    def words(self) -> str:
        return " ".join(map(num2words, self.digits))

    @property
    def seconds(self) -> float:
        return len(self.samples) / SAMPLE_RATE


def chunks(pcm: bytes, seconds: float, paced: bool) -> Iterator[bytes]:
    """If `paced`, each comes when a microphone would give it."""
    size, started = 2 * round(seconds * SAMPLE_RATE), time.monotonic()
    for index, start in enumerate(range(0, len(pcm), size)):
        if paced:
            time.sleep(max(0, started + index * seconds - time.monotonic()))
        yield pcm[start : start + size]


class Server:
    """All six services in one process, with the default settings, on the given cores."""

    def __init__(self, digits: Path, cores: set[int]) -> None:
        self._folder, self._speakers = tempfile.TemporaryDirectory(), DigitSpeakers(digits)
        self.environment = os.environ | {
            "VOXGATE_DATA_DIR": self._folder.name,
            "VOXGATE_API_KEY": secrets.token_hex(16),
        }
        self.command = str(Path(sys.executable).with_name("voxgate"))
        started = time.monotonic()
        self.process = subprocess.Popen(
            [
                "taskset",
                "--cpu-list",
                ",".join(map(str, cores)),
                self.command,
                "serve",
                "--address=127.0.0.1:0",
            ],
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        self.environment["VOXGATE_ADDRESS"] = address = self.process.stdout.readline().split()[-1]
        self.ready_seconds = time.monotonic() - started
        self.client = Client(address, self.environment["VOXGATE_API_KEY"])
        self.users: list[User] = []

    def enroll_everyone(self, suffix: str = "") -> float:
        """Returns the seconds of audio enrolled in each second."""
        rng, audio_seconds, wall_seconds = random.Random(0), 0.0, 0.0
        for speaker in self._speakers.names:
            takes = [soxr.resample(*take, SAMPLE_RATE) for take in self._speakers.enrollment(speaker)]
            recordings = [recording(as_pcm(take), FORMAT) for take in takes]
            for length in _ANSWER_DIGITS:
                user = User(
                    f"{speaker}-{length}{suffix}",
                    speaker,
                    "".join(rng.sample("01234567890123456789", length)),
                )
                started = time.monotonic()
                self.client.enroll(user.name, *recordings, consent=True, questions={"Number?": user.answer})
                wall_seconds += time.monotonic() - started
                audio_seconds += sum(map(len, takes)) / SAMPLE_RATE
                self.users.append(user)
        return audio_seconds / wall_seconds

    def challenge(self, user: User) -> Reply:
        """Asks for a challenge, and joins the user's own takes into the right reply."""
        challenge = self.client.challenge(user.name)
        code, say = challenge.rounds[0].digits, self._speakers.say
        parts = [
            say(user.speaker, user.answer, ANSWER),
            np.zeros(2000, np.float32),
            say(user.speaker, code, CODE),
        ]
        samples = soxr.resample(np.trim_zeros(np.concatenate(parts), "b"), _DIGITS_RATE, SAMPLE_RATE)
        return Reply(challenge.id, user.answer + code, samples, as_pcm(samples))

    def run(self, *arguments: object) -> str:
        """A `voxgate` command against this server. It may reject, but not fail."""
        command = [self.command, *map(str, arguments)]
        result = subprocess.run(command, env=self.environment, capture_output=True, text=True)
        if result.returncode == 2:
            raise SystemExit(result.stderr)
        return result.stdout

    def cpu_seconds(self) -> float:
        """Of all its threads. Linux names another process's CPU clock by this number."""
        return time.clock_gettime((~self.process.pid << 3) | 2)

    def peak_megabytes(self) -> float:
        return (
            int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[1]) / 1000
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.client.close()
        self.process.terminate()
        self.process.wait()
        self._folder.cleanup()
