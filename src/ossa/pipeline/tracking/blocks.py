"""A recording, tracked in blocks of frames that are the same whichever part of it is asked for.

Each block begins with a search of its own and knows no label. So a part gives what the whole gives, a run that was
killed goes on from its last block, and a label can change only what `corrections` lets it. Blocks are stored as
they were tracked, and crossings are bridged afterwards, since one may span two blocks.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, replace
from functools import lru_cache
from itertools import chain
from typing import Protocol

import numpy as np

from ossa.core.arrays import Floats, Image
from ossa.core.errors import InputError
from ossa.pipeline.tracking.bridges import bridged, encounters
from ossa.pipeline.tracking.follow import follow
from ossa.pipeline.tracking.observer import FAR_BETTER, Observation, Observer, distinct
from ossa.pipeline.tracking.reader import Reader
from ossa.pipeline.tracking.recording import Instant
from ossa.pipeline.tracking.restarts import better_restart

BLOCK = 128  # frames
OVERLAP = 6  # further frames on either side, so that a block's ends are judged with their neighbours
HELD = 6  # blocks in memory


@dataclass(frozen=True, eq=False)
class Trajectory:
    """The observations of a run of frames, in a form that can be stored and sent."""

    columns: tuple[np.ndarray, ...]  # each field of `Observation`, stacked over the frames
    fault: str = ""  # why it ends early, if it does
    warning: str = ""

    @property
    def points(self) -> Floats:
        return self.columns[0]

    @property
    def error90(self) -> Floats:
        return self.columns[1]

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, index: int) -> Observation:
        return Observation(*(column[index] for column in self.columns))

    def __iter__(self) -> Iterator[Observation]:
        return map(Observation, *self.columns)


def stack(observations: Iterable[Observation], fault: str = "", warning: str = "") -> Trajectory:
    observations = list(observations)
    columns = (np.array([getattr(each, column.name) for each in observations]) for column in fields(Observation))
    return Trajectory(tuple(columns), fault, warning)


class Store(Protocol):
    """Where the finished blocks of one model on one recording are kept, by number. A dictionary will do."""

    def get(self, number: int, /) -> Trajectory | None: ...
    def __setitem__(self, number: int, block: Trajectory, /) -> None: ...


class Blocks:
    """Any frame's observation, tracked when it is first asked for."""

    def __init__(self, observer: Observer, reader: Reader, store: Store | None = None) -> None:
        self._observer, self._reader, self._store = observer, reader, store
        self._held: dict[int, Trajectory] = {}
        self._bridged = lru_cache(HELD)(self._with_bridges)

    def __getitem__(self, frame: int) -> Observation:
        """Raises InputError at a frame that a video breaks off before."""
        number, index = divmod(frame, BLOCK)
        if index >= len(block := self._bridged(number)):
            raise InputError(block.fault)
        return block[index]

    def _with_bridges(self, number: int) -> Trajectory:
        """The blocks on either side are tracked only if a crossing reaches into them."""
        block, tracker = self._tracked(number), self._observer.tracker
        if not len(block) or not (reaches := [each.with_flanks for each in encounters(tracker, block.points)]):
            return block
        earlier = number > 0 and any(reach.start < 0 for reach in reaches)
        before = [*self._tracked(number - 1)] if earlier else []
        later = (number + 1) * BLOCK < len(self._reader) and any(reach.stop > BLOCK for reach in reaches)
        around = stack([*before, *block, *(self._tracked(number + 1) if later and not block.fault else ())])
        lost = np.array([each.lost.any() for each in around])
        points, error90 = (each[len(before) :] for each in bridged(tracker, around.points, around.error90, lost))
        found = zip(block, points, error90, strict=False)
        return stack((replace(each, points=own, error90=radii) for each, own, radii in found), block.fault)

    def _tracked(self, number: int) -> Trajectory:
        block = self._finished(number)
        if block is None:
            block = self._track(number)
            if self._store is not None and not block.fault:
                self._store[number] = block
        self._held[number] = self._held.pop(number, block)
        if len(self._held) > HELD:
            del self._held[next(iter(self._held))]
        return block

    def _finished(self, number: int) -> Trajectory | None:
        if number in self._held or self._store is None:
            return self._held.get(number)
        return self._store.get(number)

    def _track(self, number: int) -> Trajectory:
        first, faults = number * BLOCK, list[str]()
        frames = range(max(first - OVERLAP, 0), min(first + BLOCK + OVERLAP, len(self._reader)))
        instants = self._read(frames, faults)
        if (opening := next(instants, None)) is None:
            return stack((), *faults)
        found = self._start(opening[1], self._finished(number - 1))
        observations = follow(self._observer, self._reader, chain([opening], instants), found)
        return stack(observations[first - frames.start :][:BLOCK], *faults)

    def _start(self, images: tuple[Image, ...], before: Trajectory | None) -> Observation:
        """A search, unless it plainly fails where the block before held on. Only then does a block depend on that."""
        found = better_restart(self._observer, images, self._observer.search(images))
        if before is None or len(before) < BLOCK or (carried := before[-OVERLAP]).lost.any():
            return found
        worse = carried.cost < FAR_BETTER * found.cost and distinct(found.points - carried.points, found.error90).any()
        return carried if found.lost.any() or worse else found

    def _read(self, frames: range, faults: list[str]) -> Iterator[Instant]:
        """The instants up to any fault, which goes into `faults`."""
        try:
            yield from self._reader.forwards(frames)
        except InputError as fault:
            faults.append(str(fault))
