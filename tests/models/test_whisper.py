"""The converted Whisper against the transformers library's."""

import json

import numpy as np
import pytest
import soxr
import torch
from transformers import WhisperForConditionalGeneration

from voxgate.feature.decoding import read_file
from voxgate.feature.front_end import FrontEnd
from voxgate.feature.listener import hear
from voxgate.keyword.whisper.decoder import PROMPT, Decoder
from voxgate.keyword.whisper.encoder import MAX_FRAMES, Encoder, levelled
from voxgate.models.convert.whisper import convert
from voxgate.models.download import fetch

FRAMES = [50, 101, 300, 1000, MAX_FRAMES]
TOKENS = [300, 390, 457, 21045, 295, 37460, 5972, 294, 264, 2877]


@pytest.fixture(scope="module")
def source(available):
    return fetch(available.checkpoint("whisper"), available.folder)


@pytest.fixture(scope="module")
def mel(dev):
    paths = sorted((dev / "read/audio/ls8555").iterdir())[:8]
    samples = np.concatenate([soxr.resample(*read_file(path), 16_000) for path in paths])
    return hear(samples[: 40 * 16_000], 16_000, FrontEnd()).speech.mel[:MAX_FRAMES]


@pytest.fixture(scope="module")
def originals(source, mel):
    """For each length, the encoder's states and the decoder's logits."""
    assert len(mel) == MAX_FRAMES
    torch.set_num_threads(1)
    model = WhisperForConditionalGeneration.from_pretrained(source).eval()
    encoder, results = model.model.encoder, {}
    positions = encoder.embed_positions.weight.detach()
    for frames in FRAMES:
        heard = torch.from_numpy(levelled(mel[:frames]).T[None])
        # The library insists on as many frames as it has positions.
        encoder.config.max_source_positions = heard.shape[2] // 2
        encoder.embed_positions = torch.nn.Embedding.from_pretrained(positions[: heard.shape[2] // 2])
        with torch.no_grad():
            output = model(input_features=heard, decoder_input_ids=torch.tensor([[*PROMPT, *TOKENS]]))
        results[frames] = output.encoder_last_hidden_state[0].numpy(), output.logits[0, 3:].numpy()
    return results


@pytest.fixture(scope="module")
def unquantised(source, tmp_path_factory):
    convert(source, folder := tmp_path_factory.mktemp("whisper"), quantised=False)
    return folder


def outputs(folder, mel, originals):
    vocabulary = json.loads((folder / "vocabulary.json").read_bytes())
    encoder, decoder = Encoder(folder), Decoder(folder)
    for frames, (states, logits) in originals.items():
        ours = encoder.encode(mel[:frames])
        kept = logits[:, vocabulary["punctuation"] + vocabulary["rivals"]]
        yield ours, states, decoder.logits(decoder.follow(ours, TOKENS)), kept


def test_the_networks_match_from_half_a_second_to_thirty(unquantised, mel, originals):
    for our_states, states, our_logits, logits in outputs(unquantised, mel, originals):
        np.testing.assert_allclose(our_states, states, atol=0.02)
        np.testing.assert_allclose(our_logits, logits, atol=0.05)


def test_eight_bits_stay_close(available, mel, originals):
    for our_states, states, our_logits, logits in outputs(available.prepared("whisper"), mel, originals):
        assert np.linalg.norm(our_states - states) < 0.12 * np.linalg.norm(states)
        ours, theirs = (torch.from_numpy(each).log_softmax(1) for each in (our_logits, logits))
        assert (theirs.exp() * (theirs - ours)).sum(1).mean() < 0.15


def test_homophones_and_numerals_are_pooled(available):
    vocabulary = json.loads((available.prepared("whisper") / "vocabulary.json").read_bytes())
    spellings, alikes = vocabulary["spellings"], vocabulary["sound_alikes"]
    assert {*spellings[" knight"]} <= {*alikes["night"]}
    assert {*spellings[" 42"], *spellings[" 40"]} <= {*alikes["forty"]}
    assert {*spellings[" 1984"]} <= {*alikes["nineteen"]}
    assert {*spellings[" 50"]}.isdisjoint(alikes["forty"])
