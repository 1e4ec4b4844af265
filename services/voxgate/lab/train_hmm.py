"""Trains the HMM engine: Gaussian HMMs from a flat start, then a network on their alignments."""

import shutil
from collections.abc import Sequence

import numpy as np

from voxgate.keyword.hmm import acoustics, lexicon
from voxgate.keyword.hmm.features import FRAMES_PER_STEP, INPUTS
from voxgate.keyword.hmm.graph import Ints
from voxgate.lab.hmm.acoustic import BATCH_STEPS, count, export_network, train_network
from voxgate.lab.hmm.flat_start import Alignment, align_all
from voxgate.lab.hmm.network import SpectralTdnn, seeded
from voxgate.lab.hmm.pieces import endless_pieces
from voxgate.lab.hmm.transcripts import tie_units, transcribe
from voxgate.lab.training_set import Example
from voxgate.models.bundle import BUILTIN, Bundle
from voxgate.runtime.errors import SetupError

# Memory holds one alignment for each example, and the features of a few hundred.
_MAX_EXAMPLES = 200_000
_COUNTED_PIECES = 15_000
# Over every example, so four times as many over each recording.
_PASSES = 3.5
_MAX_UPDATES = 20_000
_WIDTH = 320
_DILATIONS = (1, 1, 1, 2, 1, 2, 2)
_DROPOUT = 0.1


def train_hmm(examples: Sequence[Example], bundle: Bundle, seed: int = 0) -> list[Alignment]:
    """Writes the parts `hmm` and `lexicon`, and returns where each unit lies in the examples that it used.

    The engine will know the languages that had transcripts. The lexicon depends on no corpus, so it is a
    copy of the built-in one.
    """
    words = lexicon.Lexicon(Bundle())
    tied, alignments = align(examples, words, seed)
    heard = sorted({alignment.transcript.language for alignment in alignments})
    languages = {language: words.units_of(language) for language in heard}
    pieces = endless_pieces(alignments, np.random.default_rng(seed))
    statistics = count(pieces, min(_COUNTED_PIECES, 10 * len(alignments)), languages, len(words.units))
    steps = sum(int(alignment.edges[-1]) for alignment in alignments) / FRAMES_PER_STEP
    updates = min(int(_PASSES * steps / BATCH_STEPS) + 1, _MAX_UPDATES)
    with seeded(seed):
        network = SpectralTdnn(INPUTS, _WIDTH, _DILATIONS, 2 * len(statistics.priors), _DROPOUT)
        train_network(network, pieces, statistics, languages, updates)
    arrays = {
        "languages": np.array(heard),
        "tied": tied,
        "transitions": statistics.transitions,
        "pairs": statistics.pairs,
        "network": np.frombuffer(export_network(network, statistics), np.uint8),
    }
    bundle.write_arrays(acoustics.PART, arrays)
    if not bundle.folder.samefile(BUILTIN):
        shutil.copyfile(BUILTIN / f"{lexicon.PART}.npz", bundle.folder / f"{lexicon.PART}.npz")
    return alignments


def align(examples: Sequence[Example], words: lexicon.Lexicon, seed: int) -> tuple[Ints, list[Alignment]]:
    """The tying of the units, and the alignments in tied units."""
    rng = np.random.default_rng(seed)
    transcripts = transcribe(examples, words)
    if len(transcripts) > _MAX_EXAMPLES:
        transcripts = [transcripts[index] for index in rng.permutation(len(transcripts))[:_MAX_EXAMPLES]]
    tied, alignments = tie_units(transcripts, words.units), []
    for language in lexicon.LANGUAGES:
        if own := [transcript for transcript in transcripts if transcript.language == language]:
            alignments += align_all(own, tied, rng)
    if not alignments:
        raise SetupError(
            "The HMM engine needs recordings with their words in the `text` column and `en` or `zh` in the "
            "`language` column of utterances.tsv. None has a text that fits its audio."
        )
    return tied, alignments
