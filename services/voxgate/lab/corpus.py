"""A speech set: a folder of recordings with tables of utterances, speaker trials and answer trials."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from voxgate.feature.decoding import read_file
from voxgate.lab.kaldi import read_kaldi
from voxgate.lab.tables import Row, read_table
from voxgate.runtime.errors import SetupError
from voxgate.runtime.speech import Floats, Seconds

_GENDERS = {"f": "f", "m": "m", "female": "f", "male": "m", "": ""}
_LANGUAGES = {"en": "en", "zh": "zh", "": "en"}
_ROLES = {role: role for role in ("enroll", "extra", "probe", "answer", "train")} | {
    "enrol": "enroll",
    "": "train",
}
_LABELS = {"target": True, "nontarget": False, "non-target": False}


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
    segment: tuple[Seconds, Seconds] | None = None
    """Its start and end, where it is only a part of the file."""

    def audio(self) -> tuple[Floats, int]:
        """The samples and their rate."""
        if self.segment is None:
            return read_file(self.path)
        samples, rate = _long_recording(self.path)
        start, end = (round(min(edge * rate, len(samples))) for edge in self.segment)
        return samples[start:end], rate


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


def has_table(folder: Path, name: str) -> bool:
    return _table(folder, name).exists()


def read_utterances(folder: Path) -> list[Utterance]:
    """From utterances.tsv, or from a Kaldi data folder."""
    if not has_table(folder, "utterances") and (folder / "wav.scp").exists():
        return [
            _utterance(row, (float(row["start"]), float(row["end"])) if row["end"] else None)
            for row in read_kaldi(folder)
        ]
    return [_utterance(row) for row in _rows(folder, "utterances", "path", "speaker")]


def read_speaker_trials(folder: Path) -> list[SpeakerTrial]:
    utterances = read_utterances(folder)
    enrolled = {utterance.speaker for utterance in utterances if utterance.role == "enroll"}
    trials = []
    for row in _rows(folder, "trials", "speaker", "path", "label"):
        if row["speaker"] not in enrolled:
            raise row.error(f"the speaker {row['speaker']!r} has no utterance with the role enroll.")
        trials.append(SpeakerTrial(row["speaker"], _recording(row), row.choice("label", _LABELS)))
    return trials


def read_answer_trials(folder: Path) -> list[AnswerTrial]:
    return [
        AnswerTrial(
            _recording(row),
            row.choice("language", _LANGUAGES),
            row["expected"],
            row.choice("label", _LABELS),
            row["kind"].lower(),
        )
        for row in _rows(folder, "answers", "path", "expected", "label")
    ]


def _utterance(row: Row, segment: tuple[Seconds, Seconds] | None = None) -> Utterance:
    return Utterance(
        _recording(row),
        row["speaker"],
        row.choice("gender", _GENDERS),
        row["session"],
        row.choice("language", _LANGUAGES),
        row.choice("role", _ROLES),
        row["text"],
        segment,
    )


def _table(folder: Path, name: str) -> Path:
    """A spreadsheet chooses the ending itself."""
    paths = [folder / f"{name}.{ending}" for ending in ("tsv", "csv", "txt")]
    return next((path for path in paths if path.exists()), paths[0])


def _rows(folder: Path, name: str, *required: str) -> list[Row]:
    if not has_table(folder, name):
        raise SetupError(f"{folder} is not a folder with {name}.tsv in it.")
    return read_table(_table(folder, name), required)


def _recording(row: Row) -> Path:
    path = row.path.parent / row["path"].replace("\\", "/")
    if not path.is_file():
        raise row.error(f"there is no file {path}. Paths are relative to the table.")
    return path


# Segments of one recording follow each other, and decoding it for each would take quadratic time.
_long_recording = lru_cache(maxsize=2)(read_file)
