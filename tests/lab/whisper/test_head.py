import shutil
from dataclasses import replace

import numpy as np

from voxgate.feature.front_end import FrontEnd
from voxgate.keyword.checker import TextChecker
from voxgate.keyword.hmm.graph import NO_LABEL
from voxgate.keyword.hmm.lexicon import Lexicon
from voxgate.keyword.text import plain, spoken
from voxgate.keyword.whisper.decoder import Decoder, adapter_part_for
from voxgate.keyword.whisper.encoder import Encoder
from voxgate.lab.corpus import read_utterances
from voxgate.lab.hmm.flat_start import Alignment
from voxgate.lab.hmm.transcripts import transcribe
from voxgate.lab.training_set import prepare
from voxgate.lab.whisper.distortion import distort
from voxgate.lab.whisper.head import train_phone_head
from voxgate.models.bundle import BUILTIN, Bundle
from voxgate.runtime.speech import Span


def align(hmm, transcript):
    """By the built-in engine, with each word's units in equal shares."""
    speech = transcript.example.speech()
    match = hmm.match(hmm.listen(speech, "en"), spoken(transcript.example.utterance.text, "en"))
    rows = [(0, transcript.silence, NO_LABEL)]
    for place, word in enumerate(match.words):
        units = hmm.pronounce(word.text)[0]
        rows += [
            (int(s), u, place) for s, u in zip(np.linspace(*word.span, len(units) + 1), units, strict=False)
        ]
    starts, units, words = np.array([*rows, (match.span.end, transcript.silence, NO_LABEL)], np.int32).T
    return Alignment(transcript, units, words, np.append(starts, len(speech)))


def test_the_head_and_the_adapter_learn_their_recordings(dev, available, tmp_path):
    models = replace(available, bundle=Bundle(shutil.copytree(BUILTIN, tmp_path / "bundle")))
    for part in models.bundle.folder.glob("*_whisper_*"):
        part.unlink()
    utterances = [each for each in read_utterances(dev / "read") if each.role == "answer"][:16]
    examples = prepare(utterances, tmp_path / "features", FrontEnd(), conditions=("clean",))
    hmm = TextChecker(models, "hmm").hmm
    alignments = [align(hmm, each) for each in transcribe(examples, Lexicon(models.bundle))]
    train_phone_head(alignments * 4, models)

    checker, folder = TextChecker(models, "whisper"), models.prepared("whisper")
    decoders = Decoder(folder), Decoder(folder, models.bundle.arrays(adapter_part_for("tiny")))
    wins, gains = 0, []
    for example, other in zip(examples[:8], examples[8:], strict=True):
        speech, words = example.speech(), plain(example.utterance.text, "en")
        part = checker.hear(speech, hmm.score(speech), Span(0, len(speech)), "en")
        right, wrong = (
            checker.answer(part, each.utterance.text).get("mean", -50) for each in (example, other)
        )
        wins += right > wrong
        before, after = (
            np.sum(each.read(Encoder(folder).encode(speech.mel), words), 0)[0] for each in decoders
        )
        gains.append(after - before)
    assert wins >= 7
    assert np.mean(gains) > 1


def test_distortion_keeps_the_shape_and_stays_finite():
    rng = np.random.default_rng(0)
    for frames in rng.integers(1, 200, 100):
        mel = rng.uniform(-16, 2, (frames, 80)).astype(np.float32)
        heard = distort(mel, rng)
        assert heard.shape == mel.shape and np.isfinite(heard).all()
