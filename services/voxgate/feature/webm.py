"""Decodes a browser's WebM while it is still being recorded."""

import threading
from queue import SimpleQueue
from typing import BinaryIO, cast

from voxgate.feature.decoding import Allowance, decode, joined
from voxgate.runtime.speech import Floats


class WebmDecoder:
    """FFmpeg pulls bytes and a stream pushes them, so it runs on a thread that takes turns with `feed`."""

    def __init__(self, channel: int, allowance: Allowance) -> None:
        self._chunks: SimpleQueue[bytes] = SimpleQueue()
        self._turn_over = threading.Semaphore(0)
        self._unread, self._exhausted = memoryview(b""), False
        self._decoded: list[tuple[Floats, int]] = []
        self._error: Exception | None = None
        self._finished = False
        threading.Thread(target=self._run, args=(channel, allowance), daemon=True).start()
        self._turn_over.acquire()

    def feed(self, data: bytes, last: bool) -> tuple[Floats, int] | None:
        for chunk in [data] * bool(data) + [b""] * last:
            if not self._finished:
                self._chunks.put(chunk)
                self._turn_over.acquire()
        if self._error:
            raise self._error
        decoded, self._decoded = self._decoded, []
        return joined(decoded)

    def close(self) -> None:
        self._chunks.put(b"")

    def read(self, size: int) -> bytes:
        """FFmpeg's side. An empty chunk is the end of the file."""
        if not self._unread and not self._exhausted:
            self._turn_over.release()
            self._unread = memoryview(self._chunks.get())
            self._exhausted = not self._unread
        data, self._unread = self._unread[:size], self._unread[size:]
        return bytes(data)

    def _run(self, channel: int, allowance: Allowance) -> None:
        try:
            for piece in decode(cast(BinaryIO, self), channel, allowance, "matroska"):
                self._decoded.append(piece)
        except Exception as error:
            self._error = error
        self._finished = True
        self._turn_over.release()
