"""The synchronised videos of one recording, read as a stream of instants.

An instant is a moment that any view filmed. Its number is that of its frames, until one camera drops a frame.
"""

from collections import deque
from collections.abc import Generator, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

import numpy as np

from ossa.core.arrays import Image, Ints
from ossa.core.errors import InputError
from ossa.io.media import Media, Video

Instant: TypeAlias = tuple[int, tuple[Image, ...]]  # its number, and its picture in each view

PIXELS_AHEAD, FRAMES_AHEAD = 2**27, (8, 48)  # enough to keep decoding through a search


@dataclass(frozen=True, eq=False)
class Recording:
    name: str
    files: dict[str, Path]  # by view
    videos: dict[str, Video]

    def __len__(self) -> int:
        return len(self._ticks)

    @property
    def pixels(self) -> int:
        """In one instant of all views."""
        return sum(video.size[0] * video.size[1] for video in self.videos.values())

    @cached_property
    def _ticks(self) -> Ints:
        return np.unique(np.concatenate([video.ticks.places for video in self.videos.values()]))

    @cached_property
    def _frames(self) -> dict[str, Ints]:
        return {view: video.ticks.frames_at(self._ticks) for view, video in self.videos.items()}

    @cached_property
    def complete(self) -> Ints:
        """The instants that every view filmed."""
        return np.flatnonzero(np.min(list(self._frames.values()), axis=0) >= 0)

    def frames_at(self, instant: int) -> dict[str, int]:
        """The frame of each view that filmed this instant."""
        return {view: int(frames[instant]) for view, frames in self._frames.items() if frames[instant] >= 0}

    def instant_of(self, frame: int, view: str) -> int:
        self.check_frame(frame, view)
        return int(np.searchsorted(self._ticks, self.videos[view].ticks.places[frame]))

    def in_order(self, views: tuple[str, ...]) -> "Recording":
        return Recording(self.name, {v: self.files[v] for v in views}, {v: self.videos[v] for v in views})

    def check_frame(self, frame: int, view: str) -> None:
        if not 0 <= frame < (count := len(self.videos[view])):
            raise InputError(
                f"{self.files[view].name} has {count} frames, numbered 0 to {count - 1}, but frame {frame} is labelled."
            )

    def pictures(self, view: str, instants: Sequence[int]) -> Iterator[Image]:
        """Where the view dropped a frame, its last picture stands in."""
        video, ticks = self.videos[view], self._ticks[np.asarray(instants, int)]
        return video.at(np.maximum(np.searchsorted(video.ticks.places, ticks, "right") - 1, 0))

    def at(self, instants: Sequence[int]) -> Iterator[tuple[Image, ...]]:
        """All views' pictures of a few instants."""
        return zip(*(self.pictures(view, instants) for view in self.videos), strict=True)

    def forwards(self, frames: range) -> Generator[Instant, None, None]:
        """Each view is decoded in a thread of its own, a few frames ahead of the caller."""
        streams = [self.pictures(view, frames) for view in self.videos]
        lead = int(np.clip(PIXELS_AHEAD // self.pixels, *FRAMES_AHEAD))
        with ExitStack() as stack:
            threads = [stack.enter_context(ThreadPoolExecutor(1)) for _ in streams]

            def request_next() -> list[Future[Image]]:
                return [thread.submit(next, stream) for thread, stream in zip(threads, streams, strict=True)]

            ahead = deque(request_next() for _ in frames[:lead])
            for frame in frames:
                images = tuple(future.result() for future in ahead.popleft())
                if frame + lead < frames.stop:
                    ahead.append(request_next())
                yield frame, images


def open_recording(files: Mapping[str, Path], media: Media, name: str = "") -> Recording:
    """Open one video per view, and check that they can be frames of the same instants."""
    videos = {view: media.video(file) for view, file in files.items()}
    counts, durations = {len(video) for video in videos.values()}, {video.ticks.length for video in videos.values()}
    if len(counts) > 1 and len(durations) > 1:
        lengths = " and ".join(f"{files[view].name} has {len(video)} frames" for view, video in videos.items())
        raise InputError(f"The views differ in length: {lengths}. Trim them to the same instants.")
    return Recording(name, dict(files), videos)
