"""Small random graphs, and every path through them by plain recursion."""

import numpy as np

from voxgate.keyword.hmm.graph import ENTRY, EXIT, START, STATES, GraphBuilder


def random_problem(seed):
    """A graph with chains, loops and jumps, its last node, emissions and transitions."""
    rng = np.random.default_rng(seed)
    builder = GraphBuilder()
    nodes = [START, builder.node(), builder.node()]
    for label in range(4):
        source, target = rng.choice(nodes, 2).tolist()
        builder.chain(source, target, rng.integers(3, size=rng.integers(1, 3)).tolist(), rng.normal(), label)
    for source, target in ((0, 1), (0, 2), (1, 2)):
        if rng.random() < 0.6:
            builder.jump(source, target, rng.normal())
    transitions = rng.normal(size=(3, STATES + 1, STATES + 1)).astype(np.float32)
    transitions[rng.random(transitions.shape) < 0.15] = -np.inf
    transitions[:, ENTRY, EXIT] = transitions[:, 2, 0] = transitions[:, 3, :2] = -np.inf
    emissions = rng.normal(0, 2, (rng.integers(1, 5), 3, STATES)).astype(np.float32)
    return builder.build(), nodes[-1], emissions, transitions


def every_path(graph, end, emissions, transitions):
    """Each path's score, and its frames as (unit, label, state, entered)."""

    def at_node(node, score, frames):
        if len(frames) == len(emissions) and node == end:
            yield score, frames
        for (source, target), weight in zip(graph.jumps, graph.jump_weights, strict=True):
            if source == node:
                yield from at_node(target, score + weight, frames)
        for edge, weight in zip(graph.edges.tolist(), graph.edge_weights, strict=True):
            if edge[0] == node:
                yield from in_edge(edge, ENTRY, score + weight, frames)

    def in_edge(edge, row, score, frames):
        _, target, unit, label = edge
        for state in np.flatnonzero(np.isfinite(transitions[unit, row])).tolist():
            moved = score + transitions[unit, row, state]
            if state == EXIT:
                yield from at_node(target, moved, frames)
            elif len(frames) < len(emissions):
                frame = (unit, label, state, int(row == ENTRY))
                yield from in_edge(
                    edge, state + 1, moved + emissions[len(frames), unit, state], [*frames, frame]
                )

    return list(at_node(START, np.float64(0), []))
