from pathlib import Path

import pytest

from voxgate.keyword.hmm.lexicon import Lexicon
from voxgate.lab.corpus import Utterance
from voxgate.lab.hmm.transcripts import tie_units, transcribe
from voxgate.lab.training_set import Example
from voxgate.models.bundle import Bundle


@pytest.fixture(scope="module")
def lexicon():
    return Lexicon(Bundle())


def example(text, language):
    return Example(Utterance(Path("a.wav"), "a", "", "", language, "train", text), "clean", Path("a.npz"))


def test_only_usable_texts_are_kept(lexicon):
    texts = [("42 Elm St.", "en"), ("", "en"), ("word " * 151, "en"), ("臺北", "zh"), ("台北 iPhone", "zh")]
    kept = transcribe([example(*text) for text in texts], lexicon)
    assert [(each.example.utterance.text, len(each.words)) for each in kept] == [
        ("42 Elm St.", 4),
        ("臺北", 2),
    ]


def test_a_rare_initial_borrows_the_commonest_of_its_kind(lexicon):
    tied = tie_units(transcribe([example("大" * 50 + "地" * 30 + "都", "zh")], lexicon), lexicon.units)
    model = {name: lexicon.units[unit] for name, unit in zip(lexicon.units, tied, strict=True)}
    assert [model[name] for name in ("d+a", "d+i", "d+o", "d+u", "-ou")] == [
        "d+a",
        "d+i",
        "d+a",
        "d+a",
        "-ou",
    ]
