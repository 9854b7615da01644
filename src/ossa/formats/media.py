"""Pictures and videos by name, whether on disk or in memory."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import av
import numpy as np
import PIL.Image

from ossa.arrays import Image
from ossa.errors import InputError
from ossa.imaging.picture import Picture


class Video(Protocol):
    """Grey frames, numbered from 0 in the order shown."""

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        ...

    def __len__(self) -> int:
        """The number of frames, by the header."""
        ...

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Image]:
        """Stream frames. If the file ends before its header says, InputError follows the last good one."""
        ...


class Stack:
    def __init__(self, frames: Image) -> None:
        self._frames, self.size = frames, (frames.shape[2], frames.shape[1])

    def __len__(self) -> int:
        return len(self._frames)

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Image]:
        return iter(self._frames[start:stop])


class Movie:
    def __init__(self, path: Path) -> None:
        self._path = path
        with av.open(str(path)) as file:
            stream = file.streams.video[0]
            self.size, self._length = (stream.width, stream.height), stream.frames

    def __len__(self) -> int:
        return self._length

    def frames(self, start: int = 0, stop: int | None = None) -> Iterator[Image]:
        with av.open(str(self._path)) as file:
            intra = file.streams.video[0].codec_context.name == "mjpeg"
            index = 0
            for packet in file.demux(video=0):
                for frame in [None] if intra and index < start else packet.decode():
                    if stop is not None and index >= stop:
                        return
                    if frame is not None and index >= start:
                        yield frame.to_ndarray(format="gray")
                    index += 1


@dataclass(frozen=True, eq=False)
class Media:
    """Opens the `file` of an annotation. Names in `arrays` stand for files: 2-D for a still, 3-D for a video."""

    arrays: Mapping[str, Image] = field(default_factory=dict)

    def video(self, file: Path) -> Video:
        return Stack(self.arrays[file.as_posix()]) if file.as_posix() in self.arrays else Movie(file)

    def picture(self, file: Path, frame: int | None = None) -> Picture:
        if frame is not None:
            return Picture(next(self.video(file).frames(frame, frame + 1)))
        if file.as_posix() in self.arrays:
            return Picture(self.arrays[file.as_posix()])
        try:
            return Picture(np.asarray(PIL.Image.open(file).convert("L")))
        except OSError as problem:
            raise InputError(f"{file}: {problem}") from None


def list_pictures(folder: Path) -> list[Path]:
    """The stills in and below a folder, in natural order."""
    return sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".png", ".jpg"))
