import numpy as np
import pytest
import torch

from voxgate.keyword.hmm.features import INPUTS
from voxgate.lab.hmm.network import GAP, SpectralTdnn, Tdnn, seeded
from voxgate.models.onnx import open_network


@pytest.mark.parametrize("kind", [Tdnn, SpectralTdnn])
def test_the_export_scores_one_sequence_as_torch_does_within_a_batch(kind):
    rng = np.random.default_rng(0)
    with seeded(0):
        network = kind(INPUTS, 32, (1, 2, 2), 12, dropout=0)
    offsets = rng.standard_normal(6, np.float32)
    served = open_network(network.export(offsets))
    for length in (1, 2, 5, 40):
        filled = np.repeat([True, False, True, False, True], [7, GAP, length, GAP, 7])
        rows = rng.standard_normal((len(filled), INPUTS), np.float32) * filled[:, None]
        own = slice(7 + GAP, 7 + GAP + length)
        expected = network(torch.from_numpy(rows), torch.from_numpy(filled)).detach().numpy()[own, :6]
        np.testing.assert_allclose(served.run(None, {"input": rows[own]})[0], expected + offsets, atol=0.08)
