"""Carries a conversation over a blocking stream."""

import threading
from collections.abc import Callable, Iterable, Iterator
from queue import SimpleQueue
from typing import Any, Generic

import grpc

from voxgate.client.calls import Result
from voxgate.client.streams import Conversation


class Stream(Generic[Result]):
    """The audio is read on a thread of its own, so that the stream can close while its source blocks."""

    def __init__(self, invoke: Callable[[Iterator[Any]], Any], conversation: Conversation[Result]) -> None:
        self._conversation, self._closed = conversation, False
        self._outbox, self._sent = SimpleQueue[Any](), threading.Semaphore(0)
        self._reader = threading.Thread(target=self._read_audio, daemon=True)
        self._call = invoke(self._requests())

    def result(self) -> Result:
        conversation = self._conversation
        try:
            for response in self._call:
                if (result := conversation.hear(response)) is not None:
                    return result
                if conversation.satisfied:
                    self._close()
                # No microphone is opened for a call that is refused.
                elif self._reader.ident is None:
                    self._reader.start()
            raise conversation.error(None)
        except grpc.RpcError as failure:
            raise conversation.error(failure) from None
        finally:
            self._call.cancel()
            self._close()

    def _requests(self) -> Iterator[Any]:
        yield self._conversation.opening
        for request in iter(self._outbox.get, None):
            yield request
            self._sent.release()

    def _read_audio(self) -> None:
        try:
            for request in self._audio():
                self._outbox.put(request)
                self._sent.acquire()
                if self._closed:
                    return
            self._close()
        except Exception as error:
            if not self._closed:
                self._conversation.failure = error
                self._call.cancel()

    def _audio(self) -> Iterator[Any]:
        conversation = self._conversation
        for turn, chunks in enumerate(conversation.turns):
            if turn:
                yield conversation.next_turn()
            if not isinstance(chunks, Iterable) or isinstance(chunks, bytes):
                raise TypeError("A stream's audio is an iterable of bytes objects.")
            for chunk in chunks:
                yield conversation.audio(chunk)
                if conversation.wanted_turn > turn:
                    break

    def _close(self) -> None:
        self._closed = True
        self._outbox.put(None)
        self._sent.release()
