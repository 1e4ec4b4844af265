"""Runs every Python snippet of docs/integrating.md, in order."""

import re
import time

import pyotp
import soxr

from tests.examples.caller import ROOT, TRIES, reply_to
from tests.recordings import RATE, chunks, pcm, silence, wav
from tests.web.site import reading


class Person:
    """Supplies the functions that the page leaves to the reader."""

    def __init__(self, speaker):
        self.speaker = speaker

    def record(self, prompt):
        return wav(self._say(prompt))

    def microphone(self, prompt):
        yield from chunks(pcm(soxr.resample(self._say(prompt), RATE, 16_000)), 6400)
        while True:
            time.sleep(0.05)
            yield pcm(silence(0.1, 16_000))

    def show_qr_code(self, uri):
        self.app = pyotp.parse_uri(uri)

    def ask(self, _):
        return self.app.now()

    def _say(self, prompt):
        if "read" in prompt:
            return reading(self.speaker, takes=6)
        return self.speaker.reply("9081726354" * 3) if "help" in prompt else reply_to(prompt, self.speaker)


def test_every_snippet_runs_and_every_login_is_accepted(variables, owner, monkeypatch, capsys):
    for name in ("VOXGATE_ADDRESS", "VOXGATE_API_KEY"):
        monkeypatch.setenv(name, variables[name])
    person = Person(owner)
    names = {name: getattr(person, name) for name in ("record", "microphone", "show_qr_code", "ask")}
    snippets = re.findall(r"```python\n(.*?)```", (ROOT / "docs/integrating.md").read_text("utf-8"), re.S)

    def accepted(snippet):
        exec(snippet, names)
        return names["decision"].accepted

    for snippet in snippets:
        if "\ndecision = " in snippet:
            assert any(accepted(snippet) for _ in TRIES), snippet
        else:
            exec(snippet, names)

    with names["voxgate"]:
        assert names["authenticate"](names["challenge"].id, names["reply"]).id == names["decision"].id
    assert "alice ('vbm', 'kba')" in capsys.readouterr().out
