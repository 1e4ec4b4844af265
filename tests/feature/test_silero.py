import numpy as np
import soxr

from tests.recordings import DigitSpeaker
from voxgate.feature.silero import FILES, silero
from voxgate.models.onnx import open_network


def test_it_matches_the_makers_onnx_file(dev):
    samples = soxr.resample(DigitSpeaker(dev, "jackson").reply("53071", "9482"), 8000, 16000)
    windows = np.lib.stride_tricks.sliding_window_view(samples, 576)[::512].copy()
    network, blank = open_network(FILES / "silero_vad_16k_sequence.onnx"), np.zeros((1, 1, 128), np.float32)
    expected = [
        network.run(None, {"input": part, "h": blank, "c": blank})[0] for part in np.split(windows, [90])
    ]
    found = silero().probabilities(
        windows, np.ones((2, 128), np.float32), np.isin(np.arange(len(windows)), [0, 90])
    )
    np.testing.assert_allclose(found, np.concatenate(expected), atol=1e-4)
    assert found.min() < 0.1 < 0.9 < found.max()
