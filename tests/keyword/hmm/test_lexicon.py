import numpy as np
import pytest

from voxgate.keyword.hmm.letter_to_sound import ALPHABET, LetterToSound
from voxgate.keyword.hmm.lexicon import PART, Lexicon
from voxgate.lab.hmm.lexicon import held_out
from voxgate.models.bundle import Bundle


@pytest.fixture(scope="module")
def lexicon():
    return Lexicon(Bundle())


def ways(lexicon, word):
    return [" ".join(lexicon.units[unit] for unit in way) for way in lexicon.pronounce(word)]


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("tent", ["T+v EH N T"]),
        ("zero", ["Z+v IH R+v OW", "Z+v IY R+v OW"]),
        ("台", ["t+a -ai"]),
        ("四", ["s+z -z"]),
        ("女", ["n+v -v"]),
        ("二", ["-er"]),
        ("曾", ["c+e -eng", "z+e -eng"]),
    ],
)
def test_dictionary_words(lexicon, word, expected):
    assert ways(lexicon, word) == expected


def test_letter_to_sound_on_words_that_it_never_saw(lexicon):
    arrays = Bundle().arrays(PART)
    letters = LetterToSound(arrays["letter_to_sound"].tobytes())
    words = {word.decode() for word in arrays["words"].tolist()}
    unseen = [word for word in words if held_out(word) and set(word) <= set(ALPHABET)]
    guesses = [(letters.guess(word), set(lexicon.pronounce(word))) for word in unseen]
    assert len(unseen) > 1000
    assert np.mean([guessed[0] in known for guessed, known in guesses]) > 0.63
    assert np.mean([bool(known & set(guessed)) for guessed, known in guesses]) > 0.85


def test_any_letters_get_english_units(lexicon):
    rng = np.random.default_rng(0)
    for length in [*range(1, 40), 500]:
        word = "x" + "".join(rng.choice(list(ALPHABET), length))
        units = {unit for way in lexicon.pronounce(word) for unit in way}
        assert units and units <= set(lexicon.units_of("en")[1:])


def test_a_short_unknown_word_may_be_initials(lexicon):
    assert "EH N W+v AY Y+v UW" in ways(lexicon, "nyu")


@pytest.mark.parametrize("word", ["", "'", "мир", "42", "two words", "Taipei"])
def test_what_is_no_plain_word_has_no_pronunciation(lexicon, word):
    assert lexicon.pronounce(word) == ()
