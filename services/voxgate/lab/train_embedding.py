"""Fits the part of the bundle that the embedding needs: the cohort and the centre of each bandwidth."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from rich.progress import track

from voxgate.lab.training_set import Example
from voxgate.models.engines import Models
from voxgate.runtime.errors import SetupError
from voxgate.runtime.speech import Floats, Span
from voxgate.speaker.campplus import Embedder
from voxgate.speaker.embedding import COHORT_PART, NARROW, WIDE, sounding, unit

_BANDS = {"clean": WIDE, "noise": WIDE, "telephone": NARROW}
_MIN_SPEAKERS, _MAX_SPEAKERS = 8, 1000
_CLIPS = 5
_CLIP_FRAMES = (120, 400)


def train_embedding_cohort(examples: Sequence[Example], models: Models, seed: int = 0) -> None:
    """Writes into `models.bundle`. Does nothing when CAM++ is not among the engines."""
    if "campplus" not in models.engines:
        return
    by_speaker: dict[str, dict[str, list[Example]]] = defaultdict(lambda: defaultdict(list))
    for example in examples:
        by_speaker[example.utterance.speaker][example.condition].append(example)
    speakers = [found for found in by_speaker.values() if found["clean"] and found["telephone"]]
    if len(speakers) < _MIN_SPEAKERS:
        raise SetupError(f"The embedding's cohort needs {_MIN_SPEAKERS} speakers; found {len(speakers)}.")
    embedder, rng = Embedder(models.prepared("campplus")), np.random.default_rng(seed)

    def embed_clip(example: Example) -> Floats:
        speech, length = example.speech(), int(rng.integers(*_CLIP_FRAMES))
        start = int(rng.integers(max(1, len(speech) - length)))
        return embedder.embed(sounding(speech.within(Span(start, start + length))))

    means = []
    for index in track(np.sort(rng.permutation(len(speakers))[:_MAX_SPEAKERS]), "Embedding cohort"):
        clips: tuple[list[Floats], ...] = ([], [])
        for condition, band in _BANDS.items():
            clips[band].extend(map(embed_clip, speakers[index][condition][:_CLIPS]))
        means.append([np.mean(embeddings, axis=0) for embeddings in clips])
    by_band = np.array(means).swapaxes(0, 1)
    models.bundle.write_arrays(
        COHORT_PART, {"centres": by_band.mean(axis=1), "speakers": unit(by_band).astype(np.float16)}
    )
