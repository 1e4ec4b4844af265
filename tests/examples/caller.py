"""A person who answers an example's prompts."""

import queue
import re
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

from tests.recordings import silence, wav

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
ANSWERS = {"What was your first phone number?": "5307194", "What is your member number?": "8162049"}
QUESTION, ANSWER = next(iter(ANSWERS.items()))
# A few honest replies in a hundred are refused. One more failure than this would lock the user.
TRIES = range(4)


def reply_to(prompt, speaker):
    """Samples at 8 kHz, or None if the prompt asks for nothing."""
    answers = [answer for question, answer in ANSWERS.items() if question in prompt]
    texts = [*answers, "".join(re.findall(r"\d", prompt))]
    return speaker.reply(*texts) if any(texts) else None


def mulaw(samples):
    return wav(samples, subtype="ULAW", format="RAW")


def call(command, variables, speaker, encode):
    """Runs a program whose stdin is a line that stays open. Gives its exit code and what it printed."""
    replies, printed, quiet = queue.Queue(), [], encode(silence(0.1))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}

    def speak():
        with suppress(BrokenPipeError, ValueError):
            while True:
                try:
                    process.stdin.write(replies.get(timeout=0.05))
                except queue.Empty:
                    process.stdin.write(quiet)

    with subprocess.Popen(command, env=variables, bufsize=0, **pipes) as process:
        line = threading.Thread(target=speak, daemon=True)
        try:
            for prompt in map(bytes.decode, process.stdout):
                printed.append(prompt.strip())
                if (samples := reply_to(prompt, speaker)) is not None:
                    replies.put(encode(samples))
                if line.ident is None:
                    line.start()
            return process.wait(), printed
        finally:
            process.kill()
