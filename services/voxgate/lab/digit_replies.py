"""Measures codes and phone numbers, joined from recordings of single digits and sent as 8 kHz mu-law."""

import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from voxgate.feature.front_end import FrontEnd
from voxgate.feature.listener import Heard, hear
from voxgate.keyword.checker import Expected, TextChecker
from voxgate.keyword.measures import Measures
from voxgate.lab.answer_trials import Measured
from voxgate.lab.digit_logins import ANSWER, CODE, DigitSpeakers, mu_law
from voxgate.lab.progress import in_parallel, with_progress
from voxgate.runtime.speech import Floats, Span

_REPLIES = 50
_PHONE_NUMBER, _CODE_DIGITS = 10, 6
_LONGEST_PAUSE = 4000

_Texts = dict[str, str]
_Trials = Callable[[TextChecker, Heard, _Texts, _Texts], Iterator[tuple[str, str, Measures]]]


def holds_digits(folder: Path) -> bool:
    return any(folder.glob("[0-9]_*_[0-9]*"))


class DigitSet:
    def __init__(self, folder: Path, front_end: FrontEnd, replies: int = _REPLIES) -> None:
        """`replies` is how many of each sort to make for each speaker."""
        self._folder, self._front_end, self._replies = folder, front_end, replies

    def measure(self, checker: TextChecker, variants: bool = False) -> list[Measured]:
        """Codes said alone, and as variants a phone number followed by a code. Each call makes the same."""

        def measure(
            speaker: str, trials: _Trials, samples: Floats, numbers: _Texts, codes: _Texts
        ) -> list[Measured]:
            heard = hear(*mu_law(samples), self._front_end)
            return [
                Measured(group, kind, kind == "exact", speaker, measures, heard.quality)
                for group, kind, measures in trials(checker, heard, numbers, codes)
            ]

        return [trial for trials in in_parallel(measure, self._made(variants)) for trial in trials]

    def _made(self, variants: bool) -> Iterator[tuple[str, _Trials, Floats, _Texts, _Texts]]:
        speakers = DigitSpeakers(self._folder)
        for speaker in with_progress(speakers.names, "Digits"):
            rng = np.random.default_rng(zlib.crc32(speaker.encode()))
            for _ in range(self._replies):
                number, code = _digits(_PHONE_NUMBER, rng), _digits(_CODE_DIGITS, rng)
                first, second = speakers.say(speaker, number, ANSWER), speakers.say(speaker, code, CODE)
                pause = np.zeros(rng.integers(_LONGEST_PAUSE), np.float32)
                numbers, codes = _mistakes(number, rng), _mistakes(code, rng)
                yield speaker, _alone, np.concatenate([pause, second]), numbers, codes
                if variants:
                    yield speaker, _after_number, np.concatenate([first, pause, second]), numbers, codes


def _alone(
    checker: TextChecker, heard: Heard, numbers: _Texts, codes: _Texts
) -> Iterator[tuple[str, str, Measures]]:
    """As `TextChecker.check`, but hearing the reply once for all its codes."""
    speech = heard.speech
    part = checker.hear(speech, checker.hmm.score(speech), Span(0, len(speech)), "en")
    for kind, code in codes.items():
        yield "", kind, checker.code(part, code, checker.locate(speech, "en", code).code.span.start)


def _after_number(
    checker: TextChecker, heard: Heard, numbers: _Texts, codes: _Texts
) -> Iterator[tuple[str, str, Measures]]:
    scores = checker.check(heard.speech, Expected("en", list(numbers.values()), codes["exact"]))
    yield from (("phone number", kind, each) for kind, each in zip(numbers, scores.answers, strict=True))
    yield "code after it", "exact", scores.code or {}
    wrong = checker.check(heard.speech, Expected("en", [numbers["exact"]], codes["wrong"]))
    yield "code after it", "wrong", wrong.code or {}


def _mistakes(said: str, rng: np.random.Generator) -> _Texts:
    """Expected texts, named after the mistake that saying `said` would be."""
    place, gap = rng.integers(len(said)), rng.integers(len(said) + 1)
    texts = {
        "exact": said,
        "other": _digits(len(said), rng),
        "wrong": f"{said[:place]}{(int(said[place]) + rng.integers(1, 10)) % 10}{said[place + 1 :]}",
        "missing": said[:gap] + _digits(1, rng) + said[gap:],
        "added": said[:place] + said[place + 1 :],
    }
    first = rng.integers(len(said) - 1)
    texts["swapped"] = said[:first] + said[first + 1] + said[first] + said[first + 2 :]
    return {kind: text for kind, text in texts.items() if kind == "exact" or text != said}


def _digits(count: int, rng: np.random.Generator) -> str:
    return "".join(map(str, rng.integers(10, size=count)))
