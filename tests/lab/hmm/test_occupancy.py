import numpy as np
from scipy.special import softmax

from tests.keyword.hmm.reference import every_path, random_problem
from voxgate.lab.hmm.occupancy import occupancy


def test_occupancy_is_the_sum_over_all_paths():
    for seed in range(60):
        graph, end, emissions, transitions = random_problem(seed)
        expected = np.zeros_like(emissions, np.float64)
        if paths := every_path(graph, end, emissions, transitions):
            for share, (_, frames) in zip(softmax([score for score, _ in paths]), paths, strict=True):
                for time, (unit, _, state, _) in enumerate(frames):
                    expected[time, unit, state] += share
        found = occupancy(graph, end, np.exp(emissions), np.exp(transitions, dtype=np.float64))
        np.testing.assert_allclose(found, expected, atol=1e-5)
