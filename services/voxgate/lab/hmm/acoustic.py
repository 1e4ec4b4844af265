"""Trains the network that gives the states' likelihoods, on the Gaussian models' alignments.

One head learns by lattice-free MMI (Povey et al., 2016) to prefer the right units to the free loop,
which is the very contest that the engine holds. A second learns each step's state by cross-entropy.
"""

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch
from rich.progress import track

from voxgate.keyword.hmm.graph import ENTRY, EXIT, START, STATES, GraphBuilder, free_loop, one_state
from voxgate.lab.hmm.network import GAP, Descent, Tdnn
from voxgate.lab.hmm.occupancy import occupancy
from voxgate.lab.hmm.pieces import Piece
from voxgate.runtime.speech import Floats

BATCH_STEPS = 4096

_RATE = 4e-3
_CROSS_ENTROPY_WEIGHT = 0.5
_OUTPUT_DECAY = 2e-4
_SEQUENCE_SHARE, _FRAMEWISE_SHARE = 0.5, 0.4
# What a unit with little data is assumed to do: from its entry and each state, to each state and its exit.
_PRIOR_TRANSITIONS = np.array([[4, 1, 0, 0], [1, 3, 1, 0], [0, 1, 3, 1], [0, 0, 1, 4]])
_PRIOR_STEPS = 20


@dataclass(frozen=True)
class Statistics:
    """What is counted rather than learnt."""

    transitions: Floats
    """(units, 4, 4), as logarithms."""
    pairs: Floats
    """(units, units): how often one followed the other."""
    priors: Floats
    """(units * 3,): the logarithm of each state's count."""


def count(pieces: Iterator[Piece], limit: int, languages: Mapping[str, range], size: int) -> Statistics:
    moves = np.tile(_PRIOR_TRANSITIONS.astype(np.float64), (size, 1, 1))
    pairs, steps = np.zeros((size, size), np.float32), np.full(size * STATES, _PRIOR_STEPS, np.float32)
    for piece in islice(pieces, limit):
        units, states = np.divmod(piece.states, STATES)
        ends = np.cumsum(piece.lengths) - 1
        following = np.roll(states, -1)
        np.add.at(moves[:, ENTRY], (piece.units, states[ends + 1 - piece.lengths]), 1)
        following[ends] = EXIT
        np.add.at(moves, (units, states + 1, following), 1)
        np.add.at(pairs, (np.append(languages[piece.language][0], piece.units[:-1]), piece.units), 1)
        np.add.at(steps, piece.states, 1)
    with np.errstate(divide="ignore"):
        transitions = np.log(moves / moves.sum(axis=2, keepdims=True)).astype(np.float32)
    for language in languages.values():
        transitions[language[0]] = one_state(np.log(0.85), np.log(0.15))
        pairs[language[0], language[0]] = 1
    return Statistics(transitions, pairs, np.log(steps))


def train_network(
    network: Tdnn,
    pieces: Iterator[Piece],
    statistics: Statistics,
    languages: Mapping[str, range],
    updates: int,
) -> None:
    """`network` has two outputs for each state, one for each head."""
    descent, criterion = Descent(network, _RATE, updates), _Criterion(statistics, languages)
    batches = _batches(pieces)
    for _ in track(range(updates), "HMM network"):
        batch = next(batches)
        inputs, filled = np.zeros((BATCH_STEPS, network.inputs), np.float32), np.zeros(BATCH_STEPS, np.bool_)
        for rows, piece in batch:
            inputs[rows], filled[rows] = piece.inputs, True
        outputs = network(torch.from_numpy(inputs), torch.from_numpy(filled))
        gradient = criterion.gradient(outputs.detach().numpy(), batch)
        torch.autograd.backward(outputs, torch.from_numpy(gradient))
        descent.step()


def export_network(network: Tdnn, statistics: Statistics) -> bytes:
    """Both heads are linear, so their weighted sum is served as one layer."""
    merged = copy.deepcopy(network)
    with torch.no_grad():
        for parameter in merged.last.parameters():
            sequence, framewise = parameter.chunk(2)
            sequence.copy_(_SEQUENCE_SHARE * sequence + _FRAMEWISE_SHARE * framewise)
    # Dividing a posterior by its prior leaves a likelihood, up to a factor that the filler shares.
    return merged.export(-_FRAMEWISE_SHARE * statistics.priors)


def _batches(pieces: Iterator[Piece]) -> Iterator[list[tuple[slice, Piece]]]:
    """Pieces with their rows. Every batch has the same size, since torch prepares its kernels for each."""
    batch: list[tuple[slice, Piece]] = []
    start = 0
    for piece in pieces:
        if start + len(piece.inputs) > BATCH_STEPS:
            yield batch
            batch, start = [], 0
        batch.append((slice(start, start + len(piece.inputs)), piece))
        start += len(piece.inputs) + GAP


class _Criterion:
    """Each piece is judged among the states of its own language alone."""

    def __init__(self, statistics: Statistics, languages: Mapping[str, range]) -> None:
        self._languages = languages
        self._transitions = np.exp(statistics.transitions, dtype=np.float64)
        self._loops = {
            language: free_loop(statistics.pairs[units.start :, units.start :], range(len(units)))
            for language, units in languages.items()
        }

    def gradient(self, outputs: Floats, batch: Sequence[tuple[slice, Piece]]) -> Floats:
        heads = outputs.reshape(len(outputs), 2, -1, STATES)
        gradient = np.zeros_like(heads)
        for rows, piece in batch:
            units = self._languages[piece.language]
            own = heads[rows, :, units.start : units.stop]
            scores = own - own.max(axis=(2, 3), keepdims=True)
            likelihoods = np.exp(np.maximum(scores, -30))
            sequence = self._sequence_gradient(piece, np.ascontiguousarray(likelihoods[:, 0]))
            framewise = likelihoods[:, 1] / likelihoods[:, 1].sum(axis=(1, 2), keepdims=True)
            framewise.reshape(len(own), -1)[np.arange(len(own)), piece.states - units.start * STATES] -= 1
            gradient[rows, 0, units.start : units.stop] = sequence + _OUTPUT_DECAY * own[:, 0]
            gradient[rows, 1, units.start : units.stop] = _CROSS_ENTROPY_WEIGHT * framewise
        gradient /= len(outputs)
        return gradient.reshape(outputs.shape)

    def _sequence_gradient(self, piece: Piece, likelihoods: Floats) -> Floats:
        first = self._languages[piece.language].start
        builder = GraphBuilder()
        end = builder.node()
        builder.chain(START, end, (piece.units - first).tolist())
        right = occupancy(builder.build(), end, likelihoods, self._transitions[first:])
        rivals = occupancy(self._loops[piece.language], START, likelihoods, self._transitions[first:])
        # Underflow can lose the right path while the network is still far from it.
        return rivals - right if abs(right.sum() / len(right) - 1) < 0.01 else np.zeros_like(right)
