"""Sets some speakers of a corpus aside and writes trials for them, so that calibration is on strangers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import Path

import numpy as np
from scipy.io import wavfile

from voxgate.lab.corpus import Utterance
from voxgate.lab.findings import write_scores
from voxgate.runtime.errors import SetupError
from voxgate.runtime.speech import Floats

_SHARE = 0.15
_MIN_SPEAKERS, _MAX_SPEAKERS = 8, 64
_ENROLMENT_SECONDS, _PROBE_SECONDS, _ANSWER_SECONDS = (10, 25), 4, 10
_PROBES = (5, 10)
_ANSWERS = 10

Audio = tuple[Floats, int]


def hold_out(utterances: Sequence[Utterance], folder: Path, seed: int) -> list[Utterance]:
    """Writes a set into `folder`, and returns the utterances of everybody else."""
    rng, by_speaker = np.random.default_rng(seed), defaultdict(list)
    for utterance in utterances:
        by_speaker[utterance.speaker].append(utterance)
    wanted = int(np.clip(_SHARE * len(by_speaker), _MIN_SPEAKERS, _MAX_SPEAKERS))
    writer = _SetWriter(folder)
    for speaker in _in_turns(by_speaker, rng):
        if len(writer.speakers) < wanted:
            writer.add(by_speaker[speaker])
    if len(writer.speakers) < _MIN_SPEAKERS:
        raise SetupError(
            f"Calibration needs to set aside {_MIN_SPEAKERS} speakers with 40 s in several files; found "
            f"{len(writer.speakers)}. Add recordings, or give --calibrate-on a set of other speakers."
        )
    writer.write_tables(rng)
    return [utterance for utterance in utterances if utterance.speaker not in writer.speakers]


def _in_turns(by_speaker: dict[str, list[Utterance]], rng: np.random.Generator) -> Iterator[str]:
    """Each gender and language in turn. One speaker of each is always left to train on."""
    groups = defaultdict(list)
    for speaker in rng.permutation(sorted(by_speaker)).tolist():
        groups[by_speaker[speaker][0].gender, by_speaker[speaker][0].language].append(speaker)
    for turn in zip_longest(*(speakers[1:] for speakers in groups.values())):
        yield from filter(None, turn)


class _SetWriter:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.speakers: set[str] = set()
        self._rows: list[Utterance] = []
        folder.mkdir(parents=True, exist_ok=True)

    def add(self, utterances: list[Utterance]) -> None:
        """Enrols on the first recordings and probes with the last, if there is enough for both."""
        remaining, first = sorted(utterances, key=lambda each: each.session), utterances[0]
        probes: list[Audio] = []
        enrolment: list[Audio] = []
        answers: list[tuple[Utterance, Audio]] = []

        def read(index: int) -> Audio:
            samples, rate = (utterance := remaining.pop(index)).audio()
            if utterance.text and len(samples) <= _ANSWER_SECONDS * rate:
                answers.append((utterance, (samples, rate)))
            return samples, rate

        def enrolled() -> float:
            return sum(len(samples) / rate for samples, rate in enrolment)

        for seconds, count in zip(_ENROLMENT_SECONDS, _PROBES, strict=True):
            while remaining and enrolled() < seconds:
                samples, rate = read(0)
                enrolment.append((samples[: _ENROLMENT_SECONDS[1] * rate], rate))
            while remaining and len(probes) < count:
                samples, rate = read(-1)
                pieces = np.array_split(samples, max(1, len(samples) // (_PROBE_SECONDS * rate)))
                probes += [(piece, rate) for piece in pieces[: count - len(probes)]]
        if len(probes) >= _PROBES[0]:
            self.speakers.add(first.speaker)
            for role, recordings in (("enroll", enrolment), ("probe", probes)):
                for audio in recordings:
                    self._write(first, role, "", audio)
            for utterance, audio in answers[:_ANSWERS]:
                self._write(utterance, "answer", " ".join(utterance.text.split()), audio)

    def write_tables(self, rng: np.random.Generator) -> None:
        rows = [
            (each.path, each.speaker, each.gender, each.language, each.role, each.text) for each in self._rows
        ]
        write_scores(
            self._folder / "utterances.tsv", ("path", "speaker", "gender", "language", "role", "text"), rows
        )
        genders = {each.speaker: each.gender for each in self._rows}
        trials = [
            (claimed, probe.path, "target" if claimed == probe.speaker else "nontarget")
            for probe in self._rows
            for claimed, gender in genders.items()
            if probe.role == "probe" and {gender, probe.gender} != {"f", "m"}
        ]
        write_scores(self._folder / "trials.tsv", ("speaker", "path", "label"), trials)
        answers = [each for each in self._rows if each.role == "answer"]
        header = ("path", "language", "expected", "label", "kind")
        write_scores(self._folder / "answers.tsv", header, _answer_trials(answers, rng))

    def _write(self, source: Utterance, role: str, text: str, audio: Audio) -> None:
        name = Path(f"{len(self._rows):05}.wav")
        wavfile.write(self._folder / name, audio[1], audio[0])
        self._rows.append(Utterance(name, source.speaker, source.gender, "", source.language, role, text))


def _answer_trials(answers: list[Utterance], rng: np.random.Generator) -> Iterator[tuple[object, ...]]:
    """What was said, another recording's text, and what was said with one of that text's words."""
    for answer in answers:
        yield answer.path, answer.language, answer.text, "target", "exact"
        others = [
            each.text for each in answers if each.language == answer.language and each.text != answer.text
        ]
        if not others:
            continue
        other = others[rng.integers(len(others))]
        yield answer.path, answer.language, other, "nontarget", "other"
        space = " " if answer.language == "en" else ""
        words, foreign = (
            text.split() if space else [c for c in text if c.isalpha()] for text in (answer.text, other)
        )
        if words and (unsaid := [word for word in foreign if word not in words]):
            words[rng.integers(len(words))] = unsaid[rng.integers(len(unsaid))]
            yield answer.path, answer.language, space.join(words), "nontarget", "near"
