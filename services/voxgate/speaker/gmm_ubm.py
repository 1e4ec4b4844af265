"""The `gmm-ubm` scorer: a universal background model whose means are MAP-adapted (Reynolds et al., 2000).

Beside the likelihood ratio it measures the `residual`: the cosine between two recordings' mean shifts
once most of what an i-vector explains is taken out. Words, noise, language and channel lie mainly in
that subspace, so the rest holds its scale across them, and adds to what PLDA sees.
"""

from dataclasses import dataclass

import numpy as np

from voxgate.models.arrays import Arrays, group, nest, quantise, restore
from voxgate.models.gmm import Gmm
from voxgate.runtime.speech import Floats
from voxgate.speaker.ivector import Extractor, Statistics

PART = "ubm"
_SUBSPACE_SHARE = np.float32(0.7)
# A reply has about one frame for each component, so it takes a lighter prior than an enrolment.
PROBE_RELEVANCE = 1.0


@dataclass(frozen=True)
class Adapted:
    """One user in one band."""

    gmm: Gmm
    residual: Floats


def enrol(statistics: Statistics, direction: Floats, relevance: float) -> Arrays:
    """`direction` is the enrolment's `residual`."""
    shifts = statistics.offsets / (statistics.counts[:, None] + relevance)
    return nest({"shifts": quantise(shifts), "residual": quantise(direction)})


def load(ubm: Gmm, voiceprint: Arrays) -> Adapted:
    means = ubm.means + restore(group(voiceprint, "shifts")) * np.sqrt(ubm.variances)
    return Adapted(Gmm(ubm.weights, means, ubm.variances), restore(group(voiceprint, "residual")))


def residual(extractor: Extractor, statistics: Statistics, ivector: Floats, relevance: float) -> Floats:
    """(components, dimensions), of length one."""
    counts = statistics.counts[:, None]
    explained = extractor.shifts(ivector * _SUBSPACE_SHARE)
    rest = (statistics.offsets - counts * explained.reshape(len(counts), -1)) / np.sqrt(counts + relevance)
    direction: Floats = rest / np.linalg.norm(rest)
    return direction
