import numpy as np
import pytest

from voxgate.feature.front_end import FrontEnd
from voxgate.feature.listener import Boundary, Listener, Listening
from voxgate.feature.quality import QualityMeter
from voxgate.keyword.checker import Expected, TextChecker
from voxgate.keyword.following import Follower
from voxgate.lab.digit_logins import ANSWER, CODE, DigitSpeakers, mu_law

PAUSE = np.zeros(3200, np.float32)


@pytest.fixture(scope="module")
def checker(available):
    return TextChecker(available, "hmm")


def digits_heard_when_complete(checker, speakers, speaker, number, code):
    """Says one digit at a time, with a pause after each."""
    follower = Follower(checker, Expected("en", [number], code))
    listener = Listener(Listening(FrontEnd(mel=False), live=True), 8000, QualityMeter())
    for count, digit in enumerate(number + code, 1):
        take = speakers.say(speaker, digit, ANSWER if count <= len(number) else CODE)
        for heard in listener.feed(mu_law(np.concatenate([take, PAUSE]))[0]):
            follower.add(heard.speech)
            if heard.boundary == Boundary.PAUSE and follower.code_is_complete():
                return count
    return None


def test_a_code_is_complete_at_its_last_digit_and_never_before(checker, dev):
    speakers, rng = DigitSpeakers(dev / "digits"), np.random.default_rng(0)
    counts = [
        digits_heard_when_complete(
            checker, speakers, speaker, *("".join(map(str, rng.integers(10, size=size))) for size in (4, 6))
        )
        for speaker in speakers.names * 8
    ]
    assert set(counts) <= {10, None}
    assert counts.count(10) >= 0.9 * len(counts)


def test_pauses_do_not_score_the_whole_reply_again(checker, dev, monkeypatch):
    speakers, score, steps = DigitSpeakers(dev / "digits"), checker.hmm.score, []

    def counted(*arguments):
        steps.append(len(scores := score(*arguments)))
        return scores

    monkeypatch.setattr(checker.hmm, "score", counted)
    assert digits_heard_when_complete(checker, speakers, "lucas", "0912345678" * 3, "471903") == 36
    # A digit with its margins is about 25 steps.
    assert len(steps) >= 30 and sum(steps) < 2 * 25 * 36
