from tests.recordings import DigitSpeaker, wav

ANSWER = "5307194826"


class Alice:
    def __init__(self, dev, client):
        self._speaker, self._client = DigitSpeaker(dev, "jackson"), client
        client.enroll("alice", *self._speaker.enrollment(), consent=True, questions={"Your number?": ANSWER})

    def logs_in(self):
        """A few honest replies in a hundred are refused, so she tries again as a person would."""
        return any(self._attempt() for _ in range(5))

    def _attempt(self):
        challenge = self._client.challenge("alice")
        reply = self._speaker.reply(ANSWER, challenge.rounds[0].digits)
        return self._client.authenticate(challenge.id, wav(reply))
