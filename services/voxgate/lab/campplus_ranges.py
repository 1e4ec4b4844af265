"""Measures the ranges that CAM++ is converted with: python -m voxgate.lab.campplus_ranges SET

The result ships with the package, so that converting needs no recordings. New ranges change what
the served network computes, so they need a new recipe number in `models/engines.py`.
"""

import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch

from voxgate.feature.front_end import FrontEnd
from voxgate.lab.corpus import read_utterances
from voxgate.lab.training_set import prepare
from voxgate.models.catalog import CAMPPLUS
from voxgate.models.convert.campplus import RANGES
from voxgate.models.convert.campplus_network import CamPlusPlus
from voxgate.models.download import fetch
from voxgate.runtime.settings import ModelSettings
from voxgate.runtime.speech import Floats
from voxgate.speaker.campplus import network_input

_UTTERANCES = 150


def measure_ranges(checkpoint: Path, clips: Iterable[Floats]) -> dict[str, Floats]:
    """For each activation, (2, channels): the peak that its bytes should reach, and its mean."""
    seen: dict[str, list[Floats]] = defaultdict(list)

    def watch(name: str, values: torch.Tensor) -> None:
        channels = values[0].flatten(1)
        seen[name].append(torch.stack([channels.abs().amax(1), channels.mean(1)]).numpy())

    network = CamPlusPlus(checkpoint, watch)
    for fbank in clips:
        network.embed(torch.from_numpy(network_input(fbank)))
    ranges = {}
    for name, rows in seen.items():
        peaks, means = np.array(rows).swapaxes(0, 1)
        # Clipping the rarest values costs less than coarser steps for all the others.
        reach = peaks.mean(axis=0) + 3 * peaks.std(axis=0)
        # A channel that never fired here may fire on other audio.
        ranges[name] = np.array([np.maximum(reach, 0.1 * np.median(reach)), means.mean(axis=0)])
    return ranges


def main(folder: Path) -> None:
    rng = np.random.default_rng(0)
    utterances = read_utterances(folder)
    chosen = [utterances[index] for index in rng.permutation(len(utterances))[:_UTTERANCES]]
    with tempfile.TemporaryDirectory() as scratch:
        examples = prepare(
            chosen, Path(scratch), FrontEnd(mel=False), conditions=("clean", "telephone", "noise")
        )
        clips = (example.speech().fbank[: rng.integers(50, 350)] for example in examples)
        ranges = measure_ranges(fetch(CAMPPLUS, ModelSettings().models_dir), clips)
    np.savez_compressed(RANGES, allow_pickle=False, **{k: v.astype(np.float16) for k, v in ranges.items()})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
