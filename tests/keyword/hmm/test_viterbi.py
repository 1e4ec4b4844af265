import numpy as np
import pytest

from tests.keyword.hmm.reference import every_path, random_problem
from voxgate.keyword.hmm.graph import START, free_loop
from voxgate.keyword.hmm.viterbi import Search


def test_the_search_finds_the_best_of_all_paths():
    outcomes = []
    for seed in range(80):
        graph, end, emissions, transitions = random_problem(seed)
        search, paths = Search(graph, emissions, transitions), every_path(graph, end, emissions, transitions)
        path = search.path(end)
        outcomes.append(bool(paths))
        if not paths:
            assert path is None and search.score(end) == -np.inf
            continue
        best = max(score for score, _ in paths)
        assert search.score(end) == pytest.approx(best, abs=1e-4)
        assert path.gains.sum() == pytest.approx(best, abs=1e-4)
        found = list(zip(path.units, path.labels, path.states, path.entered, strict=True))
        assert found in [frames for score, frames in paths if score > best - 1e-4]
    assert 40 < sum(outcomes) < 80


def test_no_frames_or_nan_give_no_path():
    graph, end, emissions, transitions = random_problem(1)
    assert Search(graph, emissions, transitions).path(end)
    assert Search(graph, emissions[:0], transitions).path(end) is None
    assert Search(graph, emissions * np.nan, transitions).path(end) is None


def test_the_free_loop_is_a_distribution_over_the_next_unit():
    pairs = np.random.default_rng(0).poisson(np.geomspace(0.1, 300, 36).reshape(6, 6)).astype(np.float32)
    loop = free_loop(pairs, range(1, 6))
    leaving = np.bincount(loop.jumps[:, 0], np.exp(loop.jump_weights))
    assert sorted(loop.edges[:, 2]) == [1, 2, 3, 4, 5]
    assert leaving[[START, *loop.edges[:, 1]]] == pytest.approx(1, abs=1e-5)
