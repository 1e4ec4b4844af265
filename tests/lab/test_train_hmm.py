from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from voxgate.feature.front_end import FrontEnd
from voxgate.keyword.hmm.engine import HmmEngine
from voxgate.keyword.hmm.graph import NO_LABEL
from voxgate.keyword.hmm.match import FLOOR
from voxgate.keyword.text import spoken
from voxgate.lab import train_hmm as trainer
from voxgate.lab.corpus import read_utterances
from voxgate.lab.training_set import prepare
from voxgate.models.bundle import Bundle
from voxgate.runtime.errors import SetupError


@pytest.fixture(scope="module")
def examples(dev, tmp_path_factory):
    """About three minutes of English, and no Mandarin."""
    utterances = [each for each in read_utterances(dev.parent / "train") if each.speaker.startswith("ls")]
    chosen = [each for each in utterances if each.text][:24]
    return prepare(chosen, tmp_path_factory.mktemp("features"), FrontEnd(mel=False), conditions=["clean"])


@pytest.fixture(scope="module")
def trained(examples, tmp_path_factory):
    bundle = Bundle(tmp_path_factory.mktemp("bundle"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(trainer, "_WIDTH", 64)
        patch.setattr(trainer, "_PASSES", 20)
        alignments = trainer.train_hmm(examples, bundle)
    return HmmEngine(bundle), alignments


def test_a_tiny_corpus_teaches_it_its_own_sentences(trained, examples):
    hmm, _ = trained
    wins = []
    for example, other in pairwise(examples):
        acoustics = hmm.listen(example.speech(), "en")
        right, wrong = (
            hmm.match(acoustics, spoken(e.utterance.text, "en")).measures for e in (example, other)
        )
        wins.append(right["mean_fit"] > wrong["mean_fit"] + 0.5)
    assert np.mean(wins) > 0.9


def test_the_flat_start_puts_words_where_the_built_in_engine_hears_them(trained, examples):
    builtin, (_, alignments) = HmmEngine(Bundle()), trained
    errors = []
    for alignment in alignments:
        example = alignment.transcript.example
        words = builtin.match(
            builtin.listen(example.speech(), "en"), spoken(example.utterance.text, "en")
        ).words
        firsts = (np.diff(alignment.words, prepend=NO_LABEL) != 0) & (alignment.words != NO_LABEL)
        errors += [
            abs(w.span.start - start) for w, start in zip(words, alignment.edges[:-1][firsts], strict=True)
        ]
    assert len(alignments) > 0.8 * len(examples)
    assert np.median(errors) <= 4


def test_a_language_that_the_corpus_lacks_never_matches(trained, examples):
    hmm, _ = trained
    assert hmm.languages == ("en",) and hmm.pronounce("台") == []
    assert hmm.match(hmm.listen(examples[0].speech(), "zh"), spoken("台北", "zh")).measures["mean"] == FLOOR


def test_one_recording_is_enough_and_the_seed_decides_the_result(examples, tmp_path):
    digests = []
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        trainer.train_hmm(examples[:1], Bundle(tmp_path / name), seed)
        digests.append(Bundle(tmp_path / name).arrays("hmm")["network"].tobytes())
    assert digests[0] == digests[1] != digests[2]


@pytest.mark.parametrize("text", ["", "extraordinarily " * 140])
def test_a_corpus_with_no_fitting_text_is_refused(examples, tmp_path, text):
    example = replace(examples[0], utterance=replace(examples[0].utterance, text=text))
    with pytest.raises(SetupError, match="`text` column"):
        trainer.train_hmm([example], Bundle(tmp_path))
