"""The forward-backward algorithm over a search graph."""

import numba
import numpy as np

from voxgate.keyword.hmm.graph import ENTRY, EXIT, START, STATES, Graph, Ints
from voxgate.runtime.speech import Doubles, Floats


def occupancy(graph: Graph, end: int, likelihoods: Floats, transitions: Doubles) -> Floats:
    """(time, units, 3): each state's probability over all paths to `end`; zeros if there is no path.

    `likelihoods` and `transitions` are shaped as for the Viterbi search, but are not logarithms.
    """
    weights = (np.exp(each, dtype=np.float64) for each in (graph.edge_weights, graph.jump_weights))
    shares: Floats = _passes(likelihoods, transitions, graph.nodes, end, graph.edges, graph.jumps, *weights)
    return shares


@numba.njit(cache=True, nogil=True, fastmath=True)  # type: ignore[untyped-decorator]
def _passes(
    likelihoods: Floats,
    transitions: Doubles,
    node_count: int,
    end: int,
    edges: Ints,
    jumps: Ints,
    edge_weights: Doubles,
    jump_weights: Doubles,
) -> Floats:
    frames, shares = len(likelihoods), np.zeros_like(likelihoods)
    forward, scales = np.zeros((frames + 1, len(edges), STATES)), np.ones(frames)
    nodes = np.zeros(node_count)
    nodes[START] = 1
    for frame in range(frames + 1):
        for jump in range(len(jumps)):
            nodes[np.uint32(jumps[jump, 1])] += nodes[np.uint32(jumps[jump, 0])] * jump_weights[jump]
        if frame == frames:
            break
        total = 1e-300
        for edge in range(len(edges)):
            unit, entry = np.uint32(edges[edge, 2]), nodes[edges[edge, 0]] * edge_weights[edge]
            for state in range(STATES):
                mass = entry * transitions[unit, ENTRY, state]
                for earlier in range(state + 1):
                    mass += forward[frame, edge, earlier] * transitions[unit, earlier + 1, state]
                forward[frame + 1, edge, state] = mass * likelihoods[frame, unit, state]
                total += forward[frame + 1, edge, state]
        scales[frame] = scale = 1 / total
        nodes[:] = 0
        for edge in range(len(edges)):
            for state in range(STATES):
                forward[frame + 1, edge, state] *= scale
                leaving = forward[frame + 1, edge, state] * transitions[edges[edge, 2], state + 1, EXIT]
                nodes[edges[edge, 1]] += leaving
    if nodes[end] < 1e-200:
        return shares

    # `onward` is the backward mass of the next frame's states, times their likelihoods.
    onward, last = np.zeros((len(edges), STATES)), 1 / nodes[end]
    nodes[:] = 0
    nodes[end] = last
    for frame in range(frames - 1, -1, -1):
        for jump in range(len(jumps) - 1, -1, -1):
            nodes[np.uint32(jumps[jump, 0])] += nodes[np.uint32(jumps[jump, 1])] * jump_weights[jump]
        for edge in range(len(edges)):
            unit, leaving = np.uint32(edges[edge, 2]), nodes[edges[edge, 1]]
            for state in range(STATES):
                mass = leaving * transitions[unit, state + 1, EXIT]
                for later in range(state, STATES):
                    mass += onward[edge, later] * transitions[unit, state + 1, later]
                shares[frame, unit, state] += forward[frame + 1, edge, state] * mass
                onward[edge, state] = min(mass * likelihoods[frame, unit, state] * scales[frame], 1e250)
        nodes[:] = 0
        for edge in range(len(edges)):
            for state in range(STATES):
                entering = transitions[edges[edge, 2], ENTRY, state] * edge_weights[edge]
                nodes[edges[edge, 0]] += entering * onward[edge, state]
    return shares
