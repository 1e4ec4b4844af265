"""Measures a set's answer trials as the keyword service does, and makes more from its recordings.

A set's own trials are mostly whole sentences. Real answers are a word or two, come with asides or a
second guess, and often arrive by telephone, so calibration also needs the variants made here.
"""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soxr

from voxgate.feature.decoding import read_file
from voxgate.feature.front_end import FrontEnd
from voxgate.feature.listener import Heard, hear
from voxgate.keyword.asides import ASIDES
from voxgate.keyword.checker import Part, TextChecker
from voxgate.keyword.hmm.match import Word
from voxgate.keyword.measures import Measures
from voxgate.keyword.text import Words, spoken
from voxgate.lab import augment
from voxgate.lab.corpus import AnswerTrial, has_table, read_answer_trials, read_utterances
from voxgate.lab.progress import in_parallel, with_progress
from voxgate.runtime.errors import InvalidArgument
from voxgate.runtime.speech import SAMPLE_RATE, Quality, Span, Speech

_MAX_WORDS = {"en": (1, 1, 2, 3), "zh": (2, 2, 3, 4)}
_MARGIN = 12
_MIN_FRAMES = 30


@dataclass(frozen=True)
class Measured:
    """One text tried against one reply."""

    group: str
    """Empty for a set's own trials. Otherwise it names the variants that this is one of."""
    kind: str
    target: bool
    speaker: str
    measures: Measures
    quality: Quality


@dataclass(frozen=True)
class _Clip:
    words: Words
    speech: Speech


class AnswerSet:
    def __init__(self, folder: Path, front_end: FrontEnd) -> None:
        self._trials, self._front_end = read_answer_trials(folder), front_end
        listed = read_utterances(folder) if has_table(folder, "utterances") else []
        self._speaker = {utterance.path: utterance.speaker for utterance in listed}
        # Rows by speaker and recording, so that each is heard once and memory holds one speaker.
        self._rows: dict[str, dict[tuple[Path, str], list[int]]] = defaultdict(lambda: defaultdict(list))
        for row, trial in enumerate(self._trials):
            self._rows[self._speaker.get(trial.path, str(trial.path))][trial.path, trial.language].append(row)

    def measure(self, checker: TextChecker, variants: bool = False) -> list[Measured]:
        """The set's own trials in their order, then any variants."""
        jobs = ((checker, speaker, variants) for speaker in with_progress(self._rows, "Answers"))
        measured = list(in_parallel(self._measure_speaker, jobs))
        own = {row: trial for rows, _ in measured for row, trial in rows.items()}
        return [own[row] for row in range(len(own))] + [trial for _, made in measured for trial in made]

    def _measure_speaker(
        self, checker: TextChecker, speaker: str, variants: bool
    ) -> tuple[dict[int, Measured], list[Measured]]:
        own: dict[int, Measured] = {}
        maker, made = _Variants(checker, speaker, self._front_end), []
        for (path, language), rows in self._rows[speaker].items():
            audio, trials = read_file(path), [self._trials[row] for row in rows]
            heard = hear(*audio, self._front_end)
            own |= zip(rows, _measure(checker, heard, trials, "", speaker), strict=True)
            if variants:
                made += maker.degraded(soxr.resample(*audio, SAMPLE_RATE), trials)
                maker.cut(heard, trials, language)
        return own, [*made, *maker.short_answers()]


class _Variants:
    """Trials made from one speaker's recordings."""

    def __init__(self, checker: TextChecker, speaker: str, front_end: FrontEnd) -> None:
        self._checker, self._speaker, self._front_end = checker, speaker, front_end
        self._rng = np.random.default_rng(zlib.crc32(Path(speaker).name.encode()))
        self._answers: dict[str, list[tuple[_Clip, Speech, Quality]]] = defaultdict(list)
        self._asides: dict[str, list[_Clip]] = defaultdict(list)

    def degraded(self, samples: np.ndarray, trials: Sequence[AnswerTrial]) -> list[Measured]:
        """A third of the recordings, by telephone or in noise."""
        choice = self._rng.integers(6)
        if choice > 1:
            return []
        group, degrade = (("telephone", augment.add_telephone), ("noise", augment.add_noise))[choice]
        heard = hear(degrade(samples, self._rng), SAMPLE_RATE, self._front_end)
        return _measure(self._checker, heard, trials, group, self._speaker)

    def cut(self, heard: Heard, trials: Sequence[AnswerTrial], language: str) -> None:
        """Keeps a few words that could be an answer, and any asides, cut where the HMM engine says."""
        hmm, speech = self._checker.hmm, heard.speech
        texts = [trial.expected for trial in trials if trial.target]
        words = hmm.match(hmm.listen(speech, language), spoken(texts[0], language)).words if texts else ()
        for first in range(len(words)):
            for aside in ASIDES[language]:
                if (clip := _clip(speech, words[first : first + len(aside)])).words == aside:
                    self._asides[language].append(clip)
        size = min(self._rng.choice(_MAX_WORDS[language]), len(words))
        for first in self._rng.permutation(len(words) - size + 1) if words else ():
            clip = _clip(speech, words[first : first + size])
            if len(clip.speech) >= _MIN_FRAMES and self._usable(clip.words, language):
                pause = speech.within(Span(0, min(_MARGIN, words[0].span.start)))
                self._answers[language].append((clip, pause, heard.quality))
                return

    def short_answers(self) -> Iterator[Measured]:
        for language, answers in self._answers.items():
            for (clip, pause, quality), (other, _, _) in zip(answers, answers[1:] + answers[:1], strict=True):
                if set(clip.words).isdisjoint(other.words):
                    for said, texts in self._cases(clip, other, language):
                        speech = Speech.join([pause, *(each for one in said for each in (one.speech, pause))])
                        part = _whole(self._checker, speech, language)
                        for kind, words in texts.items():
                            measures = self._checker.answer(part, " ".join(words))
                            yield Measured(
                                "short", kind, kind in ("exact", "aside"), self._speaker, measures, quality
                            )

    def _cases(
        self, clip: _Clip, other: _Clip, language: str
    ) -> Iterator[tuple[list[_Clip], dict[str, Words]]]:
        """What is said, and the text to try for each kind."""
        order = slice(None, None, self._rng.choice([1, -1]))
        texts = {"exact": clip.words, "other": other.words, "half": sum([clip.words, other.words][order], ())}
        if len(clip.words) > 1:
            place = self._rng.integers(len(clip.words))
            texts["near"] = (*clip.words[:place], max(other.words, key=len), *clip.words[place + 1 :])
        yield [clip], texts
        yield [clip, other][order], {"guesses": clip.words}
        if asides := self._asides[language]:
            first, second, last = (asides[index] for index in self._rng.integers(len(asides), size=3))
            yield (
                [first, second, clip, last][self._rng.integers(2) : self._rng.integers(3, 5)],
                {"aside": clip.words},
            )

    def _usable(self, words: Words, language: str) -> bool:
        try:
            self._checker.vet(language, [" ".join(words)])
        except InvalidArgument:
            return False
        return True


def _clip(speech: Speech, words: Sequence[Word]) -> _Clip:
    span = Span(words[0].span.start, words[-1].span.end)
    return _Clip(tuple(word.text for word in words), speech.within(span))


def _whole(checker: TextChecker, speech: Speech, language: str) -> Part:
    return checker.hear(speech, checker.hmm.score(speech), Span(0, len(speech)), language)


def _measure(
    checker: TextChecker, heard: Heard, trials: Sequence[AnswerTrial], group: str, speaker: str
) -> list[Measured]:
    part = _whole(checker, heard.speech, trials[0].language)
    return [
        Measured(
            group, trial.kind, trial.target, speaker, checker.answer(part, trial.expected), heard.quality
        )
        for trial in trials
    ]
