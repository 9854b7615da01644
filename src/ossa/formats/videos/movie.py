"""AVI, MP4, MOV and their like.

A frame's number is its place among the frames shown, never a time multiplied by a rate. The time stamps of all frames
are listed once, so that a seek can be checked and a lost frame cannot shift the numbers of those after it.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from ossa.arrays import Image
from ossa.errors import InputError
from ossa.formats import limits
from ossa.formats.images.header import Header
from ossa.formats.videos.video import Video

# Playlists, which FFmpeg would follow to other files and hosts, are not among these.
_OPTIONS = {"format_whitelist": "avi,mov,matroska,asf,mpeg,mpegts", "protocol_whitelist": "file"}
_AVI_CHUNK_HEADER = 8  # bytes
_LUMA_FIRST = ("gray", "nv12", *(f"yuv{full}{chroma}p" for full in ("", "j") for chroma in (411, 420, 422, 440, 444)))


@dataclass(frozen=True)
class Timeline:
    present: int  # frames that the file holds
    declared: int  # frames that it should hold
    stamps: Sequence[int]  # of each frame; empty if the file's stamps cannot be trusted
    keyframes: Sequence[int]  # numbers of the frames at which decoding can start
    stamp_at: Mapping[int, int] = field(default_factory=dict)  # by the byte at which an AVI's index puts each frame


class Movie(Video):
    def __init__(self, path: Path) -> None:
        with limits.reading(path, "video"):
            with _opened(path) as file:
                if not file.streams.video:
                    raise InputError(f"{path} holds no video.")
                stream = file.streams.video[0]
                limits.check_size(path, stream.width, stream.height)
                limits.check(path, stream.frames, limits.FRAMES, "frames")
                if (first := next(file.decode(stream), None)) is None:
                    raise InputError(f"{path} holds no frames.")
                self._turns = round(first.rotation / 90) % 4
                size = (first.height, first.width) if self._turns % 2 else (first.width, first.height)
                rate = float(stream.average_rate) if stream.average_rate else None
                wideness = float(stream.sample_aspect_ratio or 1)  # of a pixel; camcorders' are often not square
            with _opened(path) as file:
                self._timeline = _timeline(file, first.pts)
        aspect = wideness if self._turns % 2 else 1 / wideness
        super().__init__(path, Header(size, self._timeline.declared, aspect=aspect, rate=rate))

    def _read(self, numbers: Sequence[int]) -> Iterator[Image]:
        with limits.reading(self.path, "video"):
            file = _opened(self.path)
        with file:
            decoded, reached = self._numbered(file, 0), -1
            for number in numbers:
                if number >= self._timeline.present:
                    raise self._cut_short(self._timeline.present)
                try:
                    if number <= reached or self._keyframe(number) > reached + 1:
                        decoded = self._from_before(file, number)
                    reached, frame = next((item for item in decoded if item[0] >= number), (-1, None))
                except av.FFmpegError:
                    frame = None
                if frame is None or reached != number or frame.is_corrupt:
                    raise InputError(f"{self.path} is damaged: frame {number} of {len(self)} cannot be decoded.")
                luma = np.rot90(_luma(frame), self._turns) if self._turns else _luma(frame)
                yield luma.copy()  # the decoder still needs its own buffer

    def _keyframe(self, number: int) -> int:
        keyframes = self._timeline.keyframes
        return keyframes[max(bisect_right(keyframes, number) - 1, 0)]

    def _from_before(self, file: InputContainer, number: int) -> Iterator[tuple[int, av.VideoFrame]]:
        """Numbered frames from `number` or earlier. A seek may land late, and is then tried from further back."""
        start = self._keyframe(number)
        while start > 0:
            file.seek(self._timeline.stamps[start], stream=file.streams.video[0])
            decoded = self._numbered(file, start)
            if (first := next(decoded, None)) and first[0] <= number:
                yield first
                yield from decoded
                return
            start = self._keyframe(start - 1 - (number - start))
        with _opened(self.path) as again:
            yield from self._numbered(again, 0)

    def _numbered(self, file: InputContainer, start: int) -> Iterator[tuple[int, av.VideoFrame]]:
        stamps = self._timeline.stamps
        if not stamps:
            yield from zip(count(start), file.decode(video=0))
            return
        for packet in file.demux(video=0):
            # An AVI's stamps are only counted as it is read, so they slip when a damaged frame is passed over.
            if self._timeline.stamp_at.get(packet.pos or 0, packet.dts) != packet.dts:
                return
            for frame in packet.decode():
                place = len(stamps) if frame.pts is None else bisect_left(stamps, frame.pts)
                if place < len(stamps) and stamps[place] == frame.pts:
                    yield place, frame


def _opened(path: Path) -> InputContainer:
    return av.open(
        str(path.absolute()),
        options={"max_pixels": str(limits.PIXELS)},
        container_options=_OPTIONS,
        metadata_errors="ignore",
    )


def _timeline(file: InputContainer, first: int | None) -> Timeline:
    """List the frames without decoding them. `first` is the stamp of the first that can be decoded."""
    stream = file.streams.video[0]
    avi, index = file.format.name == "avi", stream.index_entries
    indexed = len(index)
    whole = avi and indexed and index[indexed - 1].timestamp + 1 == stream.frames
    if whole and index[0].timestamp == first and not stream.codec_context.has_b_frames:
        # The index says it all, which spares reading through gigabytes of high-speed video.
        stamp_at = {entry.pos + _AVI_CHUNK_HEADER: entry.timestamp for entry in index}
        starts = [number for number, entry in enumerate(index) if entry.is_keyframe or not number]
        return Timeline(indexed, indexed, [entry.timestamp for entry in index], starts, stamp_at)
    packets = [(p.pts, p.dts, p.is_keyframe, p.is_discard) for p in file.demux(stream) if p.size and not p.is_corrupt]
    last = max((stored for _, stored, _, _ in packets if stored is not None), default=-1)
    # An AVI's header also counts the empty slots that a recorder leaves when it drops a frame.
    lost = max(stream.frames - 1 - last if avi else indexed - len(packets) if stream.frames else 0, 0)
    shown = [(stamp, key) for stamp, _, key, hidden in packets if not hidden]
    stamps = {stamp for stamp, _ in shown}
    guessed = file.format.name in ("avi", "asf", "mpeg") and stream.codec_context.has_b_frames
    if guessed or first is None or None in stamps or len(stamps) < len(shown):
        return Timeline(len(shown), len(shown) + lost, (), [0])
    ordered = sorted((stamp, key) for stamp, key in shown if stamp is not None and stamp >= first)
    declared = len(ordered) + lost
    if lost:  # frames are stored out of order, so a lost one may belong before the last few that are here
        ordered = [(stamp, key) for stamp, key in ordered if stamp <= last]
    keyframes = [number for number, (_, key) in enumerate(ordered) if key or not number]
    return Timeline(len(ordered), declared, [stamp for stamp, _ in ordered], keyframes)


def _luma(frame: av.VideoFrame) -> Image:
    """The frame's brightness: its own first plane where it has one, as converting costs as much as decoding."""
    if frame.format.name in _LUMA_FIRST and (plane := frame.planes[0]).line_size > 0:
        rows = np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)  # type: ignore[call-overload]
        return rows[: frame.height, : frame.width]
    return frame.to_ndarray(format="gray16le" if frame.format.components[0].bits > 8 else "gray")
