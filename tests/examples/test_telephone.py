import subprocess
import sys

from tests.examples.caller import EXAMPLES, QUESTION, TRIES, call, mulaw

COMMAND = [sys.executable, EXAMPLES / "telephone.py"]


def test_the_owner_is_asked_in_two_turns_and_logged_in(variables, user, owner):
    calls = (call([*COMMAND, user], variables, owner, mulaw) for _ in TRIES)
    question, code, farewell = next(printed for status, printed in calls if status == 0)[-3:]
    assert (question, code[:10], farewell) == (QUESTION, "Please say", "Thank you, you are logged in.")


def test_a_stranger_goes_to_an_agent(variables, user, stranger):
    status, printed = call([*COMMAND, user], variables, stranger, mulaw)
    assert (status, printed[-1]) == (1, "Let me put you through to an agent.")


def test_a_silent_caller_gets_advice_and_a_second_try(variables, user):
    done = subprocess.run([*COMMAND, user], env=variables, input=b"\xff" * 8000, capture_output=True)
    assert (done.returncode, done.stdout.count(b"I heard nothing")) == (1, 2)
