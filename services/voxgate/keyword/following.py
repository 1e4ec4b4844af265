"""Follows a reply while it is spoken, at a cost that grows with its length and not with its square."""

from functools import cached_property

import numpy as np

from voxgate.keyword.checker import Expected, Located, Scores, TextChecker
from voxgate.keyword.hmm.features import FRAMES_PER_STEP
from voxgate.keyword.hmm.finder import CodeFinder
from voxgate.runtime.errors import InvalidArgument
from voxgate.runtime.speech import FRAME_RATE, Floats, Speech

_MAX_FRAMES = 300 * FRAME_RATE
# Longer than the slowest code, whose silences have been dropped.
_CODE_STEPS = 8 * FRAME_RATE // FRAMES_PER_STEP


class Follower:
    """One reply. Its location and scores are those of `TextChecker.check`, however it was cut."""

    def __init__(self, checker: TextChecker, expected: Expected) -> None:
        checker.admit(expected)
        self._checker, self._expected = checker, expected
        self._pieces: list[Speech] = []
        self._frames = 0
        self._scores: Floats = np.empty(0, np.float32)
        self.located: Located | None = None
        """Of all the speech so far, if that has been worked out."""

    def add(self, piece: Speech) -> None:
        self._pieces.append(piece)
        if len(piece):
            self._frames, self.located = self._frames + len(piece), None
        if self._frames > _MAX_FRAMES:
            raise InvalidArgument("AUDIO_OVER_LIMIT", "The reply is too long.")

    def locate(self) -> Located:
        if not self.located:
            self.located = self._checker.locate(self._speech(), self._expected.language, self._expected.code)
            self._scores = self.located.scores
        return self.located

    def code_is_complete(self) -> bool:
        """New speech shifts the mean that every score depends on, but little unless it doubles the reply."""
        if not self._expected.code or self._frames >= 2 * FRAMES_PER_STEP * len(self._scores):
            return self.locate().code.complete
        hmm = self._checker.hmm
        self._scores = np.concatenate([self._scores, hmm.score(self._speech(), len(self._scores))])
        return self._finder.locate(hmm.weigh(self._scores[-_CODE_STEPS:], self._expected.language)).complete

    def judge(self) -> Scores:
        return self._checker.judge(self._speech(), self._expected, self.locate())

    @cached_property
    def _finder(self) -> CodeFinder:
        return self._checker.hmm.finder(self._expected.language, self._expected.code)

    def _speech(self) -> Speech:
        self._pieces = [Speech.join(self._pieces)]
        return self._pieces[0]
