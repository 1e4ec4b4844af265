import random
from itertools import product

import pytest

from voxgate.keyword.text import digits_alone, plain, spoken, unspeakable


def readings(text, language):
    return {" ".join(word for way in ways for word in way) for ways in product(*spoken(text, language))}


@pytest.mark.parametrize(
    ("stored", "said"),
    [
        ("42 Elm St.", "forty two elm street"),
        ("42 Elm St.", "four two elm street"),
        ("St. Mary’s", "saint mary's"),
        ("1984", "nineteen eighty four"),
        ("1984", "one thousand nine hundred and eighty four"),
        ("1984", "one nine eight four"),
        ("2005", "two thousand five"),
        ("2005", "twenty oh five"),
        ("Room 101", "room one oh one"),
        ("555-0100", "triple five oh one double oh"),
        ("0255190", "zero two double five one nine oh"),
        ("1,000,000", "one million"),
        ("21st Ave", "twenty first avenue"),
        ("May 4", "may the fourth"),
        ("4 May", "fourth of may"),
        ("Ben & Jerry", "ben and jerry"),
        ("ＺＯË—Søren!", "zoe soren"),
        ("Straße ٤٢", "strasse forty two"),
    ],
)
def test_english_readings(stored, said):
    assert said in readings(stored, "en")


@pytest.mark.parametrize(
    ("stored", "said"),
    [
        ("臺北１０１", "台 北 幺 零 幺"),
        ("臺北101", "台 北 一 百 零 一"),
        ("2000年", "两 千 年"),
        ("二〇〇八", "二 零 零 八"),
        ("0912", "零 九 幺 两"),
        ("我的iPhone", "我 的 iphone"),
    ],
)
def test_mandarin_readings(stored, said):
    assert said in readings(stored, "zh")


def test_no_reading_drops_or_changes_a_digit():
    names = "zero one two three four five six seven eight nine".split()  # noqa: SIM905
    values = {name: str(digit) for digit, name in enumerate(names)} | {"oh": "0"}
    rng = random.Random(0)
    for _ in range(100):
        digits = "".join(rng.choices("0055519", k=rng.randint(4, 7))) + "12"
        for reading in readings(digits, "en"):
            said, times = "", 1
            for word in reading.split():
                said += values.get(word, "") * times
                times = {"double": 2, "triple": 3}.get(word, 1)
            assert said == digits


def test_any_text_gives_a_phrase_of_bounded_size():
    rng = random.Random(0)
    alphabet = "0123456789" * 3 + "  ,.-'&@+%#stndhmay台灣两〇ß½²٣ǅ\u0301\u200b\x00😀я"
    for _ in range(400):
        text = "".join(rng.choices(alphabet, k=rng.randint(0, 60)))
        for language in ("en", "zh"):
            phrase = spoken(text, language)
            assert all(0 < len(slot) <= 20 and slot[0] is not None for slot in phrase)
            assert len(phrase) <= 3 * len(text)
            assert all(word and " " not in word for word in plain(text, language))


@pytest.mark.parametrize(
    ("text", "digits"),
    [
        ("+1 (02) 555-0100", "1025550100"),
        ("１９８４", "1984"),
        ("一九八四", "1984"),
        ("42 Elm", ""),
        ("3.14", ""),
        ("七七", ""),
        ("", ""),
    ],
)
def test_digits_alone(text, digits):
    assert digits_alone(text) == digits


def test_other_scripts_are_noticed():
    assert unspeakable("Москва")
    assert not unspeakable("Café 台北 😀!")
