"""The synchronised videos of one recording, read as a stream of instants."""

from collections import deque
from collections.abc import Generator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from ossa.arrays import Image
from ossa.errors import InputError
from ossa.formats.media import Media, Video

Instant: TypeAlias = tuple[int, tuple[Image, ...]]  # a frame's number, and its picture in each view

READ_AHEAD = 12  # frames
PIXELS_HELD = 2**25  # while reading backwards


@dataclass(frozen=True, eq=False)
class Recording:
    name: str
    files: dict[str, Path]  # by view
    videos: dict[str, Video]

    def __len__(self) -> int:
        return len(next(iter(self.videos.values())))

    def in_order(self, views: tuple[str, ...]) -> "Recording":
        return Recording(self.name, {v: self.files[v] for v in views}, {v: self.videos[v] for v in views})

    def check_frame(self, frame: int, view: str) -> None:
        if not 0 <= frame < len(self):
            raise InputError(
                f"{self.files[view].name} has {len(self)} frames, numbered 0 to {len(self) - 1}, "
                f"but frame {frame} is labelled."
            )

    def forwards(self, frames: range) -> Generator[Instant, None, None]:
        """Each view is decoded in a thread of its own, a few frames ahead of the caller."""
        streams = [video.frames(frames.start, frames.stop) for video in self.videos.values()]
        with ExitStack() as stack:
            threads = [stack.enter_context(ThreadPoolExecutor(1)) for _ in streams]

            def ordered() -> list[Future[Image]]:
                return [thread.submit(next, stream) for thread, stream in zip(threads, streams, strict=True)]

            ahead = deque(ordered() for _ in frames[:READ_AHEAD])
            for frame in frames:
                images = tuple(future.result() for future in ahead.popleft())
                if frame + READ_AHEAD < frames.stop:
                    ahead.append(ordered())
                yield frame, images

    def backwards(self, frames: range) -> Generator[Instant, None, None]:
        """Videos decode only forwards, so this reads a short block at a time and turns it round."""
        block = max(4, PIXELS_HELD // sum(video.size[0] * video.size[1] for video in self.videos.values()))
        for stop in range(frames.stop, frames.start, -block):
            yield from reversed(list(self.forwards(range(max(stop - block, frames.start), stop))))


def open_recording(files: Mapping[str, Path], media: Media, name: str = "") -> Recording:
    """Open one video per view, and check that they can be frames of the same instants."""
    videos = {view: media.video(file) for view, file in files.items()}
    if len({len(video) for video in videos.values()}) > 1:
        lengths = " and ".join(f"{files[view].name} has {len(video)} frames" for view, video in videos.items())
        raise InputError(f"The views differ in length: {lengths}. Trim them to the same instants.")
    return Recording(name, dict(files), videos)
