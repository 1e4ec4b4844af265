"""Search graphs, whose edges are three-state HMMs of sub-word units."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from voxgate.runtime.compiling import compiled
from voxgate.runtime.speech import Floats

Ints = NDArray[np.int32]

STATES = 3
START = 0
NO_LABEL = -1
# A unit's transitions are a square matrix: from its entry or a state, to a state or its exit.
ENTRY, EXIT = 0, STATES

# Rarer pairs of units go through the backoff node, which keeps the free loop sparse.
_MIN_PAIR_SHARE = 0.01
_DISCOUNT = 0.7


class Graph(NamedTuple):
    """Weights are log-probabilities. Every path begins at START."""

    nodes: int
    edges: Ints
    """(edges, 4): source node, target node, unit and label. An edge takes at least one frame."""
    edge_weights: Floats
    jumps: Ints
    """(jumps, 2): source and target. Jumps take no time, and are tried once a frame, in this order."""
    jump_weights: Floats


class GraphBuilder:
    """Jumps into a node must be added before those out of it."""

    def __init__(self) -> None:
        self._nodes = START + 1
        self._edges: list[int] = []
        self._edge_weights: list[float] = []
        self._jumps: list[int] = []
        self._jump_weights: list[float] = []
        self._parts: list[Graph] = []
        self._placings: list[tuple[int, int, int, int, int]] = []

    def node(self) -> int:
        self._nodes += 1
        return self._nodes - 1

    def chain(
        self, source: int, target: int, units: Sequence[int], weight: float = 0, label: int = NO_LABEL
    ) -> None:
        """One or more units in a row. With `source` as `target` they may repeat."""
        for unit in units[:-1]:
            self._edges += (source, self._nodes, unit, label)
            source = self._nodes
            self._nodes += 1
        self._edges += (source, target, units[-1], label)
        self._edge_weights += [weight] + [0] * (len(units) - 1)

    def jump(self, source: int, target: int, weight: float = 0) -> None:
        self._jumps += (source, target)
        self._jump_weights.append(weight)

    def copy(self, part: Graph, source: int, target: int, label: int, keep_labels: bool = False) -> None:
        """Adds a graph without jumps, whose first two nodes become `source` and `target`.

        Its edges all get `label`, or with `keep_labels` have it added to their own.
        """
        self._parts.append(part)
        self._placings.append((source, target, self._nodes - 2, label, keep_labels))
        self._nodes += part.nodes - 2

    def build(self) -> Graph:
        own = np.array(self._edges, np.int32).reshape(-1, 4)
        edges = np.concatenate([own, *(part.edges for part in self._parts)])
        sizes = np.array([len(part.edges) for part in self._parts], np.int64)
        _place(edges[len(own) :], sizes, np.array(self._placings, np.int32).reshape(-1, 5))
        weights = [np.array(self._edge_weights, np.float32), *(part.edge_weights for part in self._parts)]
        jumps = np.array(self._jumps, np.int32).reshape(-1, 2)
        return Graph(
            self._nodes, edges, np.concatenate(weights), jumps, np.array(self._jump_weights, np.float32)
        )


@compiled
def _place(edges: Ints, sizes: np.ndarray, placings: Ints) -> None:
    """Renumbers the edges of the parts, which lie end to end."""
    start = 0
    for part in range(len(sizes)):
        source, target, offset, label, keep_labels = placings[part]
        for edge in range(start, start + sizes[part]):
            for end in range(2):
                node = edges[edge, end]
                edges[edge, end] = source if node == 0 else target if node == 1 else node + offset
            if not keep_labels:
                edges[edge, 3] = label
            elif edges[edge, 3] != NO_LABEL:
                edges[edge, 3] += label
        start += sizes[part]


def free_loop(pairs: Floats, units: range) -> Graph:
    """Any run of `units`, from START back to START, weighted by how often each `pairs[a, b]` was seen."""
    counts = pairs[np.ix_(units, units)].astype(np.float64)
    seen = np.flatnonzero(counts.sum(axis=0)).tolist()
    shares = np.maximum(counts - _DISCOUNT, 0) / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    shares[shares < _MIN_PAIR_SHARE] = 0
    builder = GraphBuilder()
    before, after = ({unit: builder.node() for unit in seen} for _ in range(2))
    for unit in seen:
        builder.chain(before[unit], after[unit], [units[unit]])
        builder.jump(after[unit], START, np.log1p(-shares[unit].sum()))
        for follower in np.flatnonzero(shares[unit]).tolist():
            builder.jump(after[unit], before[follower], np.log(shares[unit, follower]))
    for unit in seen:
        builder.jump(START, before[unit], np.log(counts[:, unit].sum() / counts.sum()))
    return builder.build()


def one_state(stay: float, leave: float) -> Floats:
    """The transitions of a unit that uses its middle state alone, as silence and the filler do."""
    transitions = np.full((STATES + 1, STATES + 1), -np.inf, np.float32)
    transitions[ENTRY, 1], transitions[2, 1], transitions[2, EXIT] = 0, stay, leave
    return transitions
