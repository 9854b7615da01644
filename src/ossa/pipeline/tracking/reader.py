"""The pictures as the tracker asks for them: mostly in order, sometimes looking back, and seldom decoded twice."""

from collections.abc import Callable, Generator, Iterator, Sequence

from ossa.core.arrays import Image
from ossa.pipeline.tracking.recording import Instant, Recording

PIXELS_HELD = 2**25  # of the latest instants, and as many again while reading backwards
FEWEST_HELD = 12  # instants, however large they are


class Reader:
    """Each instant's pictures pass through `warp`. Close it afterwards."""

    def __init__(self, recording: Recording, warp: Callable[[Sequence[Image]], tuple[Image, ...]]) -> None:
        self._recording, self._warp = recording, warp
        self._room = max(FEWEST_HELD, PIXELS_HELD // recording.pixels)
        self._held: dict[int, tuple[Image, ...]] = {}
        self._stream: Generator[Instant, None, None] | None = None
        self._next = -1  # the instant that the stream gives next

    def __len__(self) -> int:
        return len(self._recording)

    def forwards(self, frames: range) -> Generator[Instant, None, None]:
        """The decoding stays open, for a later call that goes on from about here."""
        for frame in frames:
            yield frame, self._warp(self._held[frame] if frame in self._held else self._decode(frame))

    def backwards(self, frames: range) -> Generator[Instant, None, None]:
        """Videos decode only forwards, so this reads a run at a time and turns it round."""
        stop = frames.stop
        while stop > frames.start:
            run = range(stop - 1 if stop - 1 in self._held else max(stop - self._room, frames.start), stop)
            pictures = list(self._stored(run))
            for frame in reversed(run):
                yield frame, self._warp(pictures.pop())
            stop = run.start

    def at(self, frames: Sequence[int]) -> Iterator[tuple[Image, ...]]:
        """A few instants, without losing the place of `forwards`."""
        return map(self._warp, self._stored(frames))

    def close(self) -> None:
        if self._stream is not None:
            self._stream.close()

    def _stored(self, frames: Sequence[int]) -> Iterator[tuple[Image, ...]]:
        held = dict(self._held)
        decoded = self._recording.at([frame for frame in frames if frame not in held])
        return (held.get(frame) or next(decoded) for frame in frames)

    def _decode(self, frame: int) -> tuple[Image, ...]:
        if self._stream is None or frame != self._next:
            self.close()
            self._stream = self._recording.forwards(range(frame, len(self)))
        self._next = -1  # until the stream has proved sound
        _, self._held[frame] = next(self._stream)
        self._next = frame + 1
        if len(self._held) > self._room:
            del self._held[next(iter(self._held))]
        return self._held[frame]
