from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from voxgate.feature.decoding import read_file
from voxgate.feature.front_end import FrontEnd
from voxgate.feature.listener import hear
from voxgate.keyword.hmm.engine import HmmEngine
from voxgate.keyword.hmm.match import FLOOR
from voxgate.keyword.text import spoken
from voxgate.lab.corpus import read_answer_trials
from voxgate.lab.metrics import Trials
from voxgate.models.bundle import Bundle
from voxgate.runtime.speech import Span, Speech


@pytest.fixture(scope="module")
def hmm():
    return HmmEngine(Bundle())


@cache
def speech_of(path):
    return hear(*read_file(path), FrontEnd(mel=False)).speech


@pytest.fixture(scope="module")
def words(dev):
    """Six different words, each with its speech."""
    trials = [trial for trial in read_answer_trials(dev / "words") if trial.target]
    said = {trial.expected: speech_of(trial.path) for trial in trials[:6]}
    assert len(said) == 6
    return said


@pytest.fixture(scope="module")
def say(dev, hmm):
    """The acoustics of a string of digits, and the frame at which each starts."""

    def say(digits, speaker="lucas"):
        clips = [
            speech_of(dev / f"digits/{digit}_{speaker}_{take}.flac") for take, digit in enumerate(digits)
        ]
        return hmm.listen(Speech.join(clips), "en"), np.cumsum([0, *map(len, clips)])

    return say


@pytest.mark.parametrize(
    ("name", "kind", "measure", "limit"),
    [
        ("read", "other", "mean", 0.03),
        ("mandarin", "other", "mean", 0.08),
        ("read", "near", "worst_word_fit", 0.12),
        ("mandarin", "near", "worst_word_fit", 0.12),
        ("words", "other", "worst_word_fit", 0.04),
    ],
)
def test_right_texts_outscore_wrong_ones(hmm, dev, name, kind, measure, limit):
    trials = [trial for trial in read_answer_trials(dev / name) if trial.kind in ("exact", kind)][:120]
    scores = [
        hmm.match(hmm.listen(speech_of(t.path), t.language), spoken(t.expected, t.language)).measures[measure]
        for t in trials
    ]
    assert Trials.of(scores, [trial.target for trial in trials]).eer() <= limit


def test_each_word_is_timed_within_its_own_clip(hmm, words):
    edges = np.cumsum([0, *map(len, words.values())])
    match = hmm.match(hmm.listen(Speech.join(list(words.values())), "en"), spoken(" ".join(words), "en"))
    assert [word.text for word in match.words] == list(words)
    for word, start, end in zip(match.words, edges, edges[1:], strict=False):
        assert start - 6 <= word.span.start and word.span.end <= end + 6
        assert word.span.end - word.span.start > (end - start) / 2
    assert match.span == (match.words[0].span.start, match.words[-1].span.end)


def test_the_wrong_word_has_the_least_confidence(hmm, words):
    acoustics = hmm.listen(Speech.join(list(words.values())), "en")
    for place in range(len(words)):
        text = " ".join("umbrella" if index == place else word for index, word in enumerate(words))
        found = hmm.match(acoustics, spoken(text, "en")).words
        assert min(found, key=lambda word: word.confidence).slot == place
        assert min(found, key=lambda word: word.fit).slot == place


def test_slots_take_the_alternative_that_was_said_and_may_be_skipped(hmm, words):
    first, second, *_ = words
    acoustics = hmm.listen(Speech.join([words[first], words[second]]), "en")
    phrase = ((("umbrella",), (first,)), (("kitchen",), ()), ((second,), ("yellow", "house")))
    found = hmm.match(acoustics, phrase).words
    assert [(word.slot, word.choice, word.text) for word in found] == [(0, 1, first), (2, 0, second)]


def test_other_speech_is_unexplained_unless_it_is_a_listed_aside(hmm, words):
    aside, answer, *_ = words
    acoustics = hmm.listen(Speech.join([words[aside], words[answer]]), "en")
    bare = hmm.match(acoustics, spoken(answer, "en"), [("um",), ("i", "think")])
    assert bare.measures["unexplained"] > 0.2
    assert all(span.end <= len(words[aside]) + 6 for span in bare.leftover)
    assert hmm.match(acoustics, spoken(answer, "en"), [("um",), (aside,)]).measures["unexplained"] < 0.1


def test_gain_changes_nothing(hmm, words):
    speech = Speech.join(list(words.values()))
    np.testing.assert_allclose(
        hmm.score(replace(speech, fbank=speech.fbank - 7)), hmm.score(speech), atol=0.5
    )


def test_an_english_word_is_found_in_a_mandarin_reply(hmm, dev, words):
    trial = next(trial for trial in read_answer_trials(dev / "mandarin") if trial.kind == "exact")
    said, *_ = words
    acoustics = hmm.listen(Speech.join([speech_of(trial.path), words[said]]), "zh")
    right, wrong = (
        hmm.match(acoustics, spoken(trial.expected + w, "zh")).words[-1] for w in (said, "umbrella")
    )
    assert right.span.start >= len(speech_of(trial.path)) - 6
    assert right.confidence > wrong.confidence + 10 and right.fit > wrong.fit


@pytest.mark.parametrize("frames", [0, 2, 3, 9])
def test_too_little_speech_gets_the_floor(hmm, words, frames):
    speech = next(iter(words.values()))
    keys = hmm.judge_code(hmm.listen(speech, "en"), "4").measures.keys()
    acoustics = hmm.listen(speech.within(Span(0, frames)), "en")
    measures = hmm.judge_code(acoustics, "471903").measures
    assert measures.keys() == keys
    assert {value for name, value in measures.items() if name != "unexplained"} == {FLOOR}
    assert not hmm.finder("en", "471903").locate(acoustics).complete


def test_nan_and_unsayable_words_match_nothing(hmm, words):
    word, speech = next(iter(words.items()))
    assert hmm.match(hmm.listen(speech, "en"), ((("мир",),),)).measures["mean"] == FLOOR
    assert hmm.match(hmm.listen(speech, "en"), ()).measures["mean"] == FLOOR
    broken = hmm.weigh(hmm.score(speech) * np.nan, "en")
    assert hmm.match(broken, spoken(word, "en")).measures["mean"] == FLOOR


@pytest.mark.parametrize(
    ("said", "mistake"),
    [
        ("471803", "wrong"),
        ("417903", "wrong"),
        ("47903", "missing"),
        ("47190", "missing"),
        ("4719053", "added"),
        ("5471903", "added"),
        ("4719035", "added"),
        ("4771903", "added"),
    ],
)
def test_a_mistake_in_a_code_loses_to_its_rival(hmm, say, said, mistake):
    assert hmm.judge_code(say("471903")[0], "471903").measures["rival"] > 0
    measures = hmm.judge_code(say(said)[0], "471903").measures
    assert measures["rival"] <= measures[mistake] < 0


@pytest.mark.parametrize("speaker", ["jackson", "lucas"])
@pytest.mark.parametrize("said", ["471903", "471803", "571908"])
def test_the_code_is_found_after_a_telephone_number(hmm, say, said, speaker):
    acoustics, starts = say("0947190256" + said, speaker)
    span = hmm.finder("en", "471903").locate(acoustics).span
    assert abs(span.start - starts[10]) < 25 and span.end > starts[-1] - 3


def test_the_code_is_complete_only_after_its_last_digit(hmm, say):
    reply = "0947190256" + "471903"
    complete = [hmm.finder("en", "471903").locate(say(reply[:count])[0]).complete for count in range(1, 17)]
    assert complete == [False] * 15 + [True]
