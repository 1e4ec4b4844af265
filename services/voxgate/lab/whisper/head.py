"""Trains the phone head, with the HMM engine's own alignments, pieces and criterion."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from voxgate.keyword.hmm.features import FRAMES_PER_STEP
from voxgate.keyword.hmm.graph import NO_LABEL, STATES
from voxgate.keyword.hmm.lexicon import Lexicon
from voxgate.keyword.whisper.encoder import Encoder
from voxgate.keyword.whisper.phones import head_inputs, part_for
from voxgate.lab.hmm.acoustic import BATCH_STEPS, count, export_network, train_network
from voxgate.lab.hmm.flat_start import Alignment
from voxgate.lab.hmm.network import Tdnn, seeded
from voxgate.lab.hmm.pieces import Piece, endless_pieces, pieces_of
from voxgate.lab.whisper.adapter import train_adapter
from voxgate.lab.whisper.distortion import SILENCE, distort
from voxgate.models.engines import Models

# The most updates, and how often a piece is shown again, since encoding it costs more than learning from
# it. A larger encoder costs more still, and leaves the head less to learn.
_EFFORT = {"tiny": (1600, 3), "base": (300, 5), "small": (150, 14)}
_MAX_PASSES = 8
_COUNTED_PIECES = 6000
_WIDTH = 256
_DILATIONS = (1, 1, 2, 2)
_DROPOUT = 0.15
_WARM_UP_PIECES = 1500
_REMEMBERED_PIECES = 12_000
_GATED_SHARE = 0.1


def train_phone_head(alignments: Sequence[Alignment], models: Models, seed: int = 0) -> None:
    """Writes the head and any adapter for the Whisper in use, if one is. The examples must hold `mel`."""
    if "whisper" not in models.engines:
        return
    clean = [each for each in alignments if each.transcript.example.condition == "clean"]
    rng, lexicon = np.random.default_rng(seed), Lexicon(models.bundle)
    languages = {
        name: lexicon.units_of(name) for name in sorted({each.transcript.language for each in clean})
    }
    counted = min(_COUNTED_PIECES, 10 * len(clean))
    statistics = count(endless_pieces(clean, rng), counted, languages, len(lexicon.units))
    steps = sum(int(each.edges[-1]) for each in clean) // FRAMES_PER_STEP
    most, replays = _EFFORT[models.whisper_size]
    updates = min(_MAX_PASSES * steps // BATCH_STEPS + 1, most)
    pieces = _replayed(_encoded(clean, Encoder(models.prepared("whisper")), rng), replays, rng)
    with seeded(seed):
        network = Tdnn(next(pieces).inputs.shape[1], _WIDTH, _DILATIONS, 2 * len(statistics.priors), _DROPOUT)
        train_network(network, pieces, statistics, languages, updates)
    exported = np.frombuffer(export_network(network, statistics), np.uint8)
    models.bundle.write_arrays(part_for(models.whisper_size), {"network": exported})
    # Training through a larger decoder would take many times as long, so those go without.
    if models.whisper_size == "tiny":
        train_adapter([each.transcript.example for each in clean], models, seed)


def _encoded(alignments: Sequence[Alignment], encoder: Encoder, rng: np.random.Generator) -> Iterator[Piece]:
    # Every recording gets about the same time, however long it is, because replies are short.
    odds = np.array([1 / each.edges[-1] for each in alignments])
    while True:
        for index in rng.choice(len(alignments), len(alignments), p=odds / odds.sum()):
            alignment = alignments[index]
            mel = alignment.transcript.example.speech().mel
            in_word = np.repeat(alignment.words != NO_LABEL, np.diff(alignment.edges))
            for piece in pieces_of(alignment, rng):
                frames = piece.frames[: len(piece.states) * FRAMES_PER_STEP]
                heard = distort(mel[frames], rng)
                pauses = piece.states // STATES == alignment.transcript.silence
                # A piece whose labels lack the onset of a word has been through a noise gate.
                if (pauses & in_word[frames[1::FRAMES_PER_STEP]]).any() or rng.random() < _GATED_SHARE:
                    heard[np.repeat(pauses, FRAMES_PER_STEP)] = SILENCE
                yield replace(piece, inputs=head_inputs(encoder.encode(heard), len(heard)).astype(np.float16))


def _replayed(pieces: Iterator[Piece], replays: int, rng: np.random.Generator) -> Iterator[Piece]:
    """Starts without replays, which would otherwise show the first few pieces over and over."""
    recent: deque[Piece] = deque(maxlen=_REMEMBERED_PIECES)
    for seen, piece in enumerate(pieces):
        recent.append(piece)
        yield piece
        for index in rng.integers(len(recent), size=min(replays, seen * replays // _WARM_UP_PIECES)):
            yield recent[index]
