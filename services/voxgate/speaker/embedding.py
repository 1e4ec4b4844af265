"""The embedding scorer: cosine between CAM++ embeddings, normalised against a cohort.

The normalisation is the adaptive symmetric one of Matejka et al., "Analysis of Score Normalization
in Multilingual Speaker Recognition", Interspeech 2017. Each side is centred, and has its cohort,
in its own bandwidth.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from voxgate.models.engines import Models
from voxgate.runtime.speech import Floats, Span, Speech, level_db
from voxgate.speaker.campplus import Embedder

SCORER = "embedding"
COHORT_PART = "embedding_cohort"
WIDE, NARROW = 0, 1

_PIECE_FRAMES, _MIN_PIECE_FRAMES = 250, 200
_NEAREST_SHARE = 0.25
# Less speech than this beside the code is not worth a pass of its own.
_MIN_VOICED_FRAMES = 30
_QUIET_DB = 15


@dataclass(frozen=True)
class EmbeddingPrint:
    """A voice as recorded and by telephone. They are the same if it was recorded by telephone."""

    embeddings: Floats
    """(2, 192), by WIDE and NARROW."""
    narrowband: bool

    def encode(self) -> bytes:
        return bytes([self.narrowband]) + self.embeddings.astype("<f4").tobytes()

    @classmethod
    def decode(cls, data: bytes) -> Self:
        return cls(np.frombuffer(data[1:], "<f4").reshape(2, -1), bool(data[0]))


def pieces_of(speech: Speech) -> list[Span]:
    """Stretches of about a reply's length, cut where a recording ends unless that leaves too little."""
    edges = [0]
    for edge in (np.flatnonzero(np.diff(speech.recording)) + 1).tolist():
        if min(edge - edges[-1], len(speech) - edge) >= _MIN_PIECE_FRAMES:
            edges.append(edge)
    pieces: list[Span] = []
    for start, end in pairwise([*edges, len(speech)]):
        cuts = np.linspace(start, end, max(1, round((end - start) / _PIECE_FRAMES)) + 1).astype(int).tolist()
        pieces += map(Span, cuts, cuts[1:])
    return pieces


def sounding(speech: Speech) -> Floats:
    """The filter banks without the quiet around words, which says nothing of a voice and costs as much."""
    if not speech.voiced.any():
        return speech.fbank
    return speech.fbank[speech.voiced | (speech.power > level_db(speech.power[speech.voiced]) - _QUIET_DB)]


class EmbeddingScorer:
    def __init__(self, models: Models) -> None:
        self._embedder = Embedder(models.prepared("campplus"))
        # The first run is slow.
        self._embedder.embed(np.zeros((_PIECE_FRAMES, 80), np.float32))
        # A voiceprint holds plain embeddings, so a new cohort does not make it stale.
        self.model = models.digest("campplus")
        stored = models.bundle.arrays(COHORT_PART)
        self._centres: Floats = stored["centres"].astype(np.float32)
        self._cohorts = unit(stored["speakers"].astype(np.float32) - self._centres[:, None])
        self._nearest = max(2, round(_NEAREST_SHARE * self._cohorts.shape[1]))

    def embed_pieces(self, speech: Speech, pieces: list[Span]) -> Floats:
        """(pieces, 192)"""
        return np.array([self._embedder.embed(sounding(speech.within(piece))) for piece in pieces])

    def centred(self, embeddings: Floats, narrowband: bool) -> Floats:
        return unit(embeddings - self._centres[int(narrowband)])

    def embed_reply(self, speech: Speech, code: Span | None) -> tuple[Floats | None, Floats | None]:
        """The whole reply and its code. None stands for a stretch with no speech.

        The code passes through the network alone, because every output frame depends on all the
        input and the answer's voice would leak in. The rest makes a second pass.
        """
        embedder = self._embedder
        if code is None or not speech.voiced[slice(*code)].any():
            return (embedder.embed(sounding(speech)) if speech.voiced.any() else None), None
        frames = embedder.frames(sounding(speech.within(code)))
        within = embedder.pool([frames])
        rest = Speech.join([speech.within(Span(0, code.start)), speech.within(Span(code.end, len(speech)))])
        if rest.voiced.sum() < _MIN_VOICED_FRAMES:
            return within, within
        return embedder.pool([embedder.frames(sounding(rest)), frames]), within

    def score(self, heard: Floats | None, narrowband: bool, voiceprint: EmbeddingPrint) -> dict[str, float]:
        if heard is None:
            return {SCORER: np.nan, f"{SCORER}.cosine": np.nan}
        enrolled_narrow = narrowband or voiceprint.narrowband
        enrolled = self.centred(voiceprint.embeddings[int(enrolled_narrow)], enrolled_narrow)
        heard = self.centred(heard, narrowband)
        cosine = float(enrolled @ heard)
        # Each side meets impostors in the bandwidth of the other side.
        sides = np.array(
            [self._cohorts[int(narrowband)] @ enrolled, self._cohorts[int(enrolled_narrow)] @ heard]
        )
        rivals = np.partition(sides, -self._nearest)[:, -self._nearest :]
        normalised = np.mean((cosine - rivals.mean(axis=1)) / rivals.std(axis=1))
        return {SCORER: float(normalised), f"{SCORER}.cosine": cosine}


def unit(vectors: Floats) -> Floats:
    scaled: Floats = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
    return scaled
