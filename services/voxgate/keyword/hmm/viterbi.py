"""The frame-synchronous Viterbi search, exact and without pruning."""

from dataclasses import dataclass

import numpy as np

from voxgate.keyword.hmm.graph import ENTRY, EXIT, START, STATES, Graph, Ints
from voxgate.runtime.compiling import compiled
from voxgate.runtime.speech import Floats


@dataclass(frozen=True)
class Path:
    """The best way through a graph, with one value a frame in each array."""

    units: Ints
    labels: Ints
    states: Ints
    entered: Ints
    """1 in the first frame of each unit."""
    gains: Floats
    """What each frame adds to the score, with the transitions that led into it."""


class Search:
    """`emissions` is (time, units, 3) and `transitions` (units, 4, 4), both in the log domain."""

    def __init__(self, graph: Graph, emissions: Floats, transitions: Floats) -> None:
        self._graph, self._transitions = graph, transitions
        self._states, self._nodes, self._origins = _forward(emissions, transitions, *graph)

    def score(self, end: int) -> float:
        """Of the best path that takes every frame and stops at node `end`; -inf if there is none."""
        return float(self._nodes[-1, end])

    def path(self, end: int) -> Path | None:
        if len(self._states) == 0 or not np.isfinite(self.score(end)):
            return None
        edges = self._graph.edges
        taken, states, entered, gains = _trace(
            self._transitions, edges, self._graph.edge_weights, self._states, self._nodes, self._origins, end
        )
        return Path(edges[taken, 2], edges[taken, 3], states, entered, gains)


@compiled
def _forward(
    emissions: Floats,
    transitions: Floats,
    node_count: int,
    edges: Ints,
    edge_weights: Floats,
    jumps: Ints,
    jump_weights: Floats,
) -> tuple[Floats, Floats, Ints]:
    """The best score in each state after each frame, at each node before it, and the edge that led there.

    Each frame gathers what its edges need into rows, so that the update runs on many edges at once.
    """
    frames, count = len(emissions), len(edges)
    sources, targets, units = (
        np.empty(count, np.uint32),
        np.empty(count, np.uint32),
        np.empty(count, np.uint32),
    )
    moves = np.empty((STATES + 1, STATES + 1, count), np.float32)
    for edge in range(count):
        sources[edge], targets[edge], units[edge], _ = edges[edge]
        for before in range(STATES + 1):
            for after in range(STATES + 1):
                moves[before, after, edge] = transitions[units[edge], before, after]
    states = np.empty((frames, STATES, count), np.float32)
    nodes = np.full((frames + 1, node_count), -np.inf, np.float32)
    origins = np.zeros((frames + 1, node_count), np.int32)
    nodes[0, START] = 0
    previous = np.full((STATES, count), -np.inf, np.float32)
    entries, exits = np.empty(count, np.float32), np.empty(count, np.float32)
    for frame in range(frames + 1):
        here, origin = nodes[frame], origins[frame]
        for jump in range(len(jumps)):
            source, target = np.uint32(jumps[jump, 0]), np.uint32(jumps[jump, 1])
            score = here[source] + jump_weights[jump]
            if score > here[target]:
                here[target], origin[target] = score, origin[source]
        if frame == frames:
            break
        current, emitted, ahead, origin = (
            states[frame],
            emissions[frame],
            nodes[frame + 1],
            origins[frame + 1],
        )
        for edge in range(count):
            entries[edge] = here[sources[edge]] + edge_weights[edge]
            for state in range(STATES):
                current[state, edge] = emitted[units[edge], state]
        exits[:] = -np.inf
        for state in range(STATES):
            _advance(current[state], exits, entries, previous, moves, state)
        for edge in range(count):
            if exits[edge] > ahead[targets[edge]]:
                ahead[targets[edge]], origin[targets[edge]] = exits[edge], edge
        previous = current
    return states, nodes, origins


@compiled
def _advance(
    scores: Floats, exits: Floats, entries: Floats, previous: Floats, moves: Floats, state: int
) -> None:
    """Adds the best way into one state of each edge to its emission. No move leads backwards."""
    for edge in range(len(scores)):
        best = entries[edge] + moves[ENTRY, state, edge]
        for earlier in range(STATES):
            if earlier <= state:
                best = max(best, previous[earlier, edge] + moves[earlier + 1, state, edge])
        scores[edge] += best
        exits[edge] = max(exits[edge], scores[edge] + moves[state + 1, EXIT, edge])


@compiled
def _trace(
    transitions: Floats,
    edges: Ints,
    edge_weights: Floats,
    states: Floats,
    nodes: Floats,
    origins: Ints,
    end: int,
) -> tuple[Ints, Ints, Ints, Floats]:
    """Walks back from `end`. Choices within a unit are made again, which spares the search their storage."""
    frames = len(states)
    taken, visited = np.empty(frames, np.int32), np.empty(frames, np.int32)
    entered, totals = np.zeros(frames, np.int32), np.zeros(frames + 1, np.float32)
    edge, following = origins[frames, end], EXIT
    for frame in range(frames - 1, -1, -1):
        source, unit = edges[edge, 0], edges[edge, 2]
        arrivals = states[frame, :, edge] + transitions[unit, 1:, following]
        if following != EXIT:
            entry = nodes[frame + 1, source] + edge_weights[edge] + transitions[unit, ENTRY, following]
            if entry > arrivals.max():
                entered[frame + 1] = 1
                edge = origins[frame + 1, source]
                arrivals = states[frame, :, edge] + transitions[edges[edge, 2], 1:, EXIT]
        following = int(arrivals.argmax())
        taken[frame], visited[frame], totals[frame + 1] = edge, following, states[frame, following, edge]
    entered[0], totals[frames] = 1, nodes[frames, end]
    return taken, visited, entered, totals[1:] - totals[:-1]
