"""The page's two languages say the same things, and all that the page asks for."""

import json
import re
from importlib.resources import files

from opencc import OpenCC

from voxgate.client import Outcome, Problem
from voxgate.v1.errors_pb2 import ErrorReason

STATIC = files("voxgate.web") / "static"
ENGLISH, CHINESE = (json.loads((STATIC / f"{tag}.json").read_text("utf-8")) for tag in ("en", "zh-Hant"))


def test_both_languages_have_the_same_keys_and_blanks():
    def blanks(texts):
        return {key: set(re.findall(r"\{\w+\}", text)) for key, text in texts.items()}

    assert blanks(ENGLISH) == blanks(CHINESE)


def test_the_chinese_is_traditional():
    whole = "".join(CHINESE.values())
    assert OpenCC("s2tw").convert(whole) == whole


def test_every_key_that_the_page_names_has_a_text():
    source = "".join(f.read_text("utf-8") for f in STATIC.iterdir() if f.name.endswith((".html", ".js")))
    groups = "|".join({key.partition(".")[0] for key in ENGLISH})
    named = set(re.findall(rf'"((?:{groups})\.[\w.]+)"', source))
    assert len(named) > 40
    assert named <= ENGLISH.keys()


def test_every_outcome_and_problem_is_explained_by_the_apis_own_name():
    assert {f"outcome.{name}" for name in Outcome} | {f"problem.{name}" for name in Problem} <= ENGLISH.keys()
    explained = {key.split(".")[1] for key in ENGLISH if key.startswith("error.")}
    own = {"MICROPHONE_REFUSED", "MICROPHONE_MISSING", "MICROPHONE_BUSY", "PAGE_STOPPED", "other"}
    assert {f"ERROR_REASON_{reason}" for reason in explained - own} <= set(ErrorReason.keys())
