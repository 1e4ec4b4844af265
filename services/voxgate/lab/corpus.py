"""A speech set: a folder of recordings with tables of utterances, speaker trials and answer trials."""

from dataclasses import dataclass
from pathlib import Path

from voxgate.lab.tables import read_table


@dataclass(frozen=True)
class Utterance:
    path: Path
    speaker: str
    gender: str
    """`f`, `m` or empty."""
    session: str
    language: str
    role: str
    text: str


@dataclass(frozen=True)
class SpeakerTrial:
    speaker: str
    """Who is claimed, not who spoke."""
    path: Path
    target: bool


@dataclass(frozen=True)
class AnswerTrial:
    path: Path
    language: str
    expected: str
    target: bool
    kind: str


def read_utterances(folder: Path) -> list[Utterance]:
    return [
        Utterance(
            folder / r["path"], r["speaker"], r["gender"], r["session"], r["language"], r["role"], r["text"]
        )
        for r in read_table(folder / "utterances.tsv")
    ]


def read_speaker_trials(folder: Path) -> list[SpeakerTrial]:
    rows = read_table(folder / "trials.tsv")
    return [SpeakerTrial(r["speaker"], folder / r["path"], r["label"] == "target") for r in rows]


def read_answer_trials(folder: Path) -> list[AnswerTrial]:
    return [
        AnswerTrial(folder / r["path"], r["language"], r["expected"], r["label"] == "target", r["kind"])
        for r in read_table(folder / "answers.tsv")
    ]
