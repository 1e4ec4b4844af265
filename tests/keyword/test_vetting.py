import pytest

from voxgate.runtime.errors import InvalidArgument


@pytest.mark.parametrize(
    "answer", ["Taipei", "Leo", "Max", "Bella", "Paris", "Ohio", "Zoë", "Kaohsiung", "Xiomara", "42", "UCLA"]
)
def test_ordinary_english_names_qualify(checker, answer):
    assert checker.vet("en", [answer]) is None


@pytest.mark.parametrize("answer", ["台北", "臺南", "小白", "西安", "阿姨", "七七", "iPhone 手机", "1984"])
def test_ordinary_mandarin_names_qualify(checker, answer):
    assert checker.vet("zh", [answer]) is None


@pytest.mark.parametrize(
    ("language", "answer", "cause"),
    [
        ("en", "Bo", "too_short"),
        ("en", "7", "too_short"),
        ("zh", "猫", "too_short"),
        ("en", "?!…", "empty"),
        ("en", "Москва", "unspeakable"),
        ("en", "台北", "unspeakable"),
        ("en", "I think so", "filler"),
        ("en", "7" * 99, "too_long"),
    ],
)
def test_a_refusal_gives_the_cause_but_not_the_answer(checker, language, answer, cause):
    with pytest.raises(InvalidArgument) as caught:
        checker.vet(language, ["Taipei", answer])
    assert caught.value.reason == "ANSWER_UNUSABLE"
    assert caught.value.metadata == {"answer": "2", "cause": cause}
    assert answer not in str(caught.value)


@pytest.mark.parametrize(
    ("language", "answers"), [("fr", ["Paris"]), ("en", ["Paris"] * 6), ("en", ["a" * 101])]
)
def test_requests_past_the_limits_are_refused(checker, language, answers):
    with pytest.raises(InvalidArgument) as caught:
        checker.vet(language, answers)
    assert caught.value.reason == "INVALID_REQUEST"
