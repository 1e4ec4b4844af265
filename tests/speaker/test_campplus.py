"""The served 8-bit network against the torch one, on real speech."""

import numpy as np
import pytest
import torch

from voxgate.feature.decoding import read_file
from voxgate.feature.front_end import FrontEnd
from voxgate.feature.listener import hear
from voxgate.lab.campplus_ranges import measure_ranges
from voxgate.lab.corpus import read_utterances
from voxgate.models.convert.campplus import RANGES
from voxgate.models.convert.campplus_network import CamPlusPlus
from voxgate.speaker.campplus import Embedder, has_byte_products, network_input


@pytest.fixture(scope="module")
def fbank(dev):
    first = read_utterances(dev / "read")[:5]
    heard = [hear(*read_file(each.path), FrontEnd(mel=False)).speech for each in first]
    return np.concatenate([speech.fbank for speech in heard])[20:]


@pytest.fixture(scope="module")
def original(full):
    torch.set_num_threads(1)
    return CamPlusPlus(full.folder / "campplus")


@pytest.fixture(scope="module")
def served(full):
    return Embedder(full.prepared("campplus"))


# Lengths on both sides of each segment's end, where the context pooling changes shape.
@pytest.mark.parametrize("frames", [20, 35, 50, 51, 100, 199, 200, 201, 203, 300, 401, 1000, 3000])
def test_the_served_network_matches_torch(original, served, fbank, frames):
    assert len(fbank) >= frames
    expected = original.embed(torch.from_numpy(network_input(fbank[:frames]))).numpy()
    cosine = served.embed(fbank[:frames]) @ expected / np.linalg.norm(expected)
    # Rounding errors average out over time.
    assert cosine > (0.99 if frames >= 100 else 0.97 if frames >= 50 else 0.9)


@pytest.mark.skipif(not has_byte_products(), reason="this processor cannot run the signed network exactly")
def test_processors_without_vnni_get_the_same_embedding(full, served, fbank):
    other = Embedder(full.prepared("campplus"), signed=False)
    assert other.embed(fbank[:300]) @ served.embed(fbank[:300]) > 0.999


@pytest.mark.parametrize("frames", [1, 2, 3])
def test_the_shortest_inputs_are_finite(served, fbank, frames):
    assert np.isfinite(served.embed(fbank[:frames])).all()


def test_gain_changes_nothing(served, fbank):
    assert served.embed(fbank[:300] - 7) @ served.embed(fbank[:300]) > 0.995


def test_the_shipped_ranges_cover_what_speech_reaches(full, fbank):
    measured = measure_ranges(full.folder / "campplus", [fbank[:300]])
    with np.load(RANGES) as shipped:
        assert set(shipped) == set(measured)
        within = np.concatenate([measured[name][0] <= shipped[name][0] for name in measured])
    assert within.mean() > 0.97
