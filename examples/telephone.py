"""A phone menu's login: 8 kHz mu-law in 20 ms frames, with the answer and the code asked for apart.

    arecord -q -t raw -f MU_LAW -r 8000 | python examples/telephone.py USER

Standard input stands for the caller's side of the line, such as the payloads of its RTP packets, and
standard output for the prompts played to them. It exits 0 only on ACCEPT. It needs VOXGATE_API_KEY.
"""

import os
import sys
from collections.abc import Iterator

from voxgate.client import Client, Decision, Problem, mulaw

FRAME_BYTES = 160
TRIES = 2
ADVICE = {
    Problem.NO_SPEECH: "Sorry, I heard nothing.",
    Problem.TOO_SHORT: "Sorry, that was too short. Please speak slowly.",
    Problem.TOO_NOISY: "Sorry, it is too noisy. Please move somewhere quieter.",
    Problem.CLIPPED: "Sorry, that was too loud. Please hold the phone further away.",
}


def play(prompt: str) -> None:
    print(prompt, flush=True)


def turn(prompt: str) -> Iterator[bytes]:
    """The SDK starts this when Voxgate is ready for the turn, and leaves it when the caller has finished."""
    play(prompt)
    while frame := os.read(sys.stdin.fileno(), FRAME_BYTES):
        yield frame


def log_in(voxgate: Client, user: str) -> Decision:
    challenge = voxgate.challenge(user)
    turns = []
    for asked in challenge.rounds:
        if asked.question:
            turns.append(turn(asked.question))
        if asked.digits:
            turns.append(turn(f"Please say {' '.join(asked.digits)}."))
    return voxgate.authenticate_stream(challenge.id, *turns, format=mulaw(), separate_turns=True)


def main(user: str) -> int:
    with Client() as voxgate:
        for _ in range(TRIES):
            decision = log_in(voxgate, user)
            if not decision.problem:
                break
            play(ADVICE[decision.problem])
    play("Thank you, you are logged in." if decision.accepted else "Let me put you through to an agent.")
    return 0 if decision.accepted else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
