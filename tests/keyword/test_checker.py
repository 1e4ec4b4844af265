"""What people say. English is mostly spoken by a synthetic voice, and Mandarin by real ones."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import soxr

from voxgate.cli.voices import speak
from voxgate.feature.decoding import read_file
from voxgate.feature.front_end import FrontEnd
from voxgate.feature.listener import hear
from voxgate.fusion.text import TextFusion
from voxgate.keyword.checker import Expected, TextChecker
from voxgate.keyword.text import spoken
from voxgate.lab.corpus import read_answer_trials
from voxgate.models.bundle import Bundle
from voxgate.runtime.speech import Quality, Span, Speech

RATE = 16_000
CODE, SAID_CODE = "471903", "four, seven, one, nine, zero, three."
# Good audio, so that no refusal here is owed to the quality check.
QUALITY = Quality(3.0, 30.0, 0.0, False, None)


@cache
def voice(text):
    return soxr.resample(*speak(text, "ljspeech"), RATE)


def recording(path):
    return soxr.resample(*read_file(path), RATE)


def heard(*parts):
    """Each part is a text, samples, or seconds of silence."""
    pieces = [
        voice(part) if isinstance(part, str) else np.zeros(int(part * RATE)) if np.isscalar(part) else part
        for part in parts
    ]
    return hear(np.concatenate(pieces).astype(np.float32), RATE, FrontEnd()).speech


@pytest.fixture(scope="module")
def fusion():
    return TextFusion(Bundle())


@pytest.fixture(scope="module")
def knows(checker, fusion):
    def knows(speech, *answers, language="en"):
        return fusion.knowledge(checker.check(speech, Expected(language, answers)).answers, QUALITY).passes

    return knows


@pytest.fixture(scope="module")
def login(checker, fusion):
    def login(speech, answers, code=CODE, language="en", checker=checker):
        scores = checker.check(speech, Expected(language, answers, code))
        return fusion.knowledge(scores.answers, QUALITY).passes, fusion.code(scores.code, QUALITY).passes

    return login


@pytest.mark.parametrize(
    ("stored", "said"),
    [
        ("TAIPEI!", "Taipei."),
        ("ｔａｉｐｅｉ", "Taipei."),
        ("Café Zoë", "Cafe Zoey."),
        ("42 Elm St", "Forty-two Elm Street."),
        ("42 Elm St", "Four two, Elm Street."),
        ("1984", "Nineteen eighty-four."),
        ("1984", "One, nine, eight, four."),
        ("90557", "Nine, oh, double five, seven."),
        ("Night Rider", "Knight Rider."),
        ("Brindlewick", "Brindlewick."),
        ("Taipei", "Um, it's Taipei, I think."),
        ("Bella", "The name was Bella."),
    ],
)
def test_right_answers_pass(knows, stored, said):
    assert knows(heard(said), stored)


@pytest.mark.parametrize(
    ("stored", "said"),
    [
        ("Taipei", "Tainan."),
        ("Taipei", "Taipei or Tainan."),
        ("Tainan", "Taipei or Tainan."),
        ("Bella", "Max, Bella, Lucy."),
        ("Bella", "Bella, Max."),
        ("42 Elm St", "Elm Street."),
        ("42 Elm St", "Forty-two."),
        ("43 Elm St", "Forty-two Elm Street."),
        ("42 Oak St", "Forty-two Elm Street."),
        ("1985", "Nineteen eighty-four."),
        ("1985", "One, nine, eight, four."),
        ("984", "One, nine, eight, four."),
        ("9057", "Nine, oh, double five, seven."),
        ("Paris", "Um, it's Taipei, I think."),
    ],
)
def test_wrong_answers_fail(knows, stored, said):
    assert not knows(heard(said), stored)


def test_any_one_of_several_answers_will_do(knows):
    assert knows(heard("Taipei."), "Kaohsiung", "Taipei City", "Taipei")
    assert not knows(heard("Taipei."), "Kaohsiung", "Taipei City", "Tainan")


@pytest.mark.parametrize("pause", [0, 2])
def test_an_answer_then_the_code(login, pause):
    assert login(heard("Um, it's Taipei, I think.", pause, SAID_CODE), ["Taipei"]) == (True, True)


def test_answer_and_code_are_judged_apart(login):
    speech = heard("Taipei.", SAID_CODE)
    assert login(speech, ["Kaohsiung"]) == (False, True)
    assert login(speech, ["Taipei"], "471503") == (True, False)
    assert login(heard(SAID_CODE), ["Taipei"]) == (False, True)
    assert not all(login(heard(SAID_CODE, "Taipei."), ["Taipei"]))


def test_the_built_in_engine_alone(login, builtin):
    speech, alone = heard("Taipei.", SAID_CODE), TextChecker(builtin)
    assert login(speech, ["Taipei"], checker=alone) == (True, True)
    assert login(speech, ["Kaohsiung"], "471503", checker=alone) == (False, False)


@pytest.mark.parametrize(
    "code", ["471908", "871903", "4719032", "4715903", "71903", "47903", "47190", "417903"]
)
def test_a_digit_wrong_missing_added_or_swapped_fails(login, code):
    assert not login(heard(SAID_CODE), [], code)[1]
    assert not all(login(heard("Taipei.", SAID_CODE), ["Taipei"], code))


def test_a_long_tail_after_the_code_fails(login):
    assert login(heard(SAID_CODE), [])[1]
    assert not login(heard(SAID_CODE, "Um, it's Taipei, I think."), [])[1]
    assert not login(heard(SAID_CODE, "Thank you, I think that was the number."), [])[1]


def test_gain_changes_nothing(checker):
    speech = heard("Taipei.")
    quiet = replace(speech, mel=speech.mel - 4, fbank=speech.fbank - 4 * np.float32(np.log(10)))
    loud, soft = (checker.check(each, Expected("en", ["Taipei"])).answers[0] for each in (speech, quiet))
    assert soft == pytest.approx(loud, abs=0.5)


def test_silence_and_noise_fail(login, dev):
    """Even when the voice detector takes them for speech."""
    clips = [np.zeros(2 * RATE, np.float32)] + [recording(p) for p in sorted((dev / "noise").iterdir())[::4]]
    for samples in clips:
        frames = min(len(samples), 2 * RATE) // 160 - 12
        speech = FrontEnd().describe(samples[: frames * 160 + 1600], np.ones(frames, np.bool_), 0)
        assert login(speech, ["Thank you for watching", "Anna"]) == (False, False)
        assert login(speech, ["谢谢观看", "阿姨"], language="zh") == (False, False)


@pytest.mark.parametrize("frames", [0, 1, 4, 20])
def test_next_to_no_speech_fails(login, frames):
    assert login(heard("Taipei.").within(Span(20, 20 + frames)), ["Taipei"]) == (False, False)


def test_an_answer_lost_in_a_minute_of_speech_fails(login):
    speech = Speech.join([heard("Taipei.")] * 50 + [heard(SAID_CODE)])
    assert len(speech) > 4000
    assert login(speech, ["Taipei"]) == (False, True)


@pytest.fixture(scope="module")
def mandarin(dev):
    by_path = {}
    for trial in read_answer_trials(dev / "mandarin"):
        by_path.setdefault(trial.path, {})[trial.kind] = trial.expected
    return by_path


def test_either_script_and_homophones_pass_alike(knows, mandarin):
    passed = {kind: 0 for kind in ("exact", "script", "homophone", "near", "other")}  # noqa: C420
    for path, texts in [(path, texts) for path, texts in mandarin.items() if len(texts) == 5][::8][:12]:
        speech = heard(recording(path))
        for kind, text in texts.items():
            passed[kind] += knows(speech, text, language="zh")
    assert min(passed["exact"], passed["script"], passed["homophone"]) >= 11
    assert passed["near"] <= 1 and passed["other"] == 0


def test_english_inside_mandarin(knows, mandarin, dev):
    path, texts = next(iter(mandarin.items()))
    word = next(trial for trial in read_answer_trials(dev / "words") if trial.target)
    speech = heard(recording(path), recording(word.path))
    assert knows(speech, f"{texts['exact']} {word.expected}", language="zh")
    assert not knows(speech, f"{texts['exact']} Taipei", language="zh")


def test_yao_and_liang_count_as_one_and_two(checker, login, mandarin):
    """The digits are syllables cut from real sentences, whatever their tone."""
    hmm, wanted = checker.hmm, "幺两三六九七"
    takes = {hmm.pronounce(name)[0]: [] for name in wanted}
    for path, texts in mandarin.items():
        phrase = spoken(texts["exact"], "zh")
        if any(len(takes.get(hmm.pronounce(slot[0][0])[0], "full")) < 3 for slot in phrase):
            speech = heard(recording(path))
            for word in hmm.match(hmm.listen(speech, "zh"), phrase).words:
                takes.get(hmm.pronounce(word.text)[0], []).append(speech.within(word.span))
    pause = speech.within(Span(0, 9))
    reply = Speech.join([part for own in takes.values() for part in (pause, max(own, key=len))] + [pause])
    assert login(reply, [], "123697", "zh")[1]
    assert not login(reply, [], "823697", "zh")[1]
    assert not login(reply, [], "143697", "zh")[1]
