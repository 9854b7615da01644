"""From a picture to every object in it: propose, fit, check, and keep what passes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np

from ossa.core.arrays import Bools, Floats, Image, Ints
from ossa.core.flags import Flags, joined
from ossa.core.geometry.pose import fit_pose, mirrored
from ossa.core.imaging.reference_frame import extent
from ossa.core.labels import Shape
from ossa.core.layout import Layout
from ossa.core.stored import Part, changed, stored
from ossa.methods.base import Fit, Fitter, MirrorPolicy, own_starts
from ossa.pipeline.detection.appearance import AppearanceScore, negative
from ossa.pipeline.detection.checks import AMBIGUOUS, QualityChecks, flags_of, run_checks
from ossa.pipeline.detection.ends import with_ends_placed
from ossa.pipeline.detection.measure_errors import Factors
from ossa.pipeline.detection.mirror_averaging import fit_both_ways
from ossa.pipeline.detection.multiplicity import Multiplicity, are_pair, has_room, of_like_size
from ossa.pipeline.detection.reduction import reduce_for_fit
from ossa.pipeline.detection.template import SCALE_STEP, Candidate, Template, middle_of
from ossa.pipeline.uncertainty import ErrorModel

# Sizes of object that are searched for
SMALLEST_PICTURE = 8  # pixels
LARGEST_SHARE, SMALLEST_SHARE = 1.4, 1 / 12  # of the picture's longer side
SMALLEST_PIXELS = 48
CROPPED_LEVELS = 6  # the largest sizes, which suit a picture that is cropped to its object

# Candidates that are worth a fit
MOST_FITS, MOST_AT_ONE_PLACE = 16, 4
WEAKEST = 0.25  # template score
WEAKEST_OF_BEST, WEAKEST_OF_BEST_CROPPED = 0.5, 0.8  # as shares of the best candidate's
ONE_PLACE = 0.5  # the distance between centres, as a share of the larger size
SAME_CENTRE, SAME_LOG_SIZE, SAME_ANGLE = 0.12, 0.25, 0.3  # fits from candidates as close as this end alike
MIRROR_PENALTY = 0.75  # what a mirrored fit's scores count for, where no example was of the other side

# A doubtful fit is tried again, from the mean shape at these multiples of the best fit's size so far
RESTART_ABOVE, RESTART_SIZES = 1.3, (0.88, 1.0, 0.78, 1.12)

# Appearance scores, as shares of the held-out examples' median
SURE = 0.85  # needs no second try
PLAUSIBLE, PLAUSIBLE_SECOND = 0.42, 0.55  # the least that is reported at all, and beside a better one
TRY_NEGATIVE = 0.5  # below this, a picture that is being corrected may be of the other polarity

RIVAL = 0.9  # of the best's score, at which another place might as well be the object
OVERLAP = 0.6  # of the larger size: two objects' centres are further apart than this

_NO_FACTORS = Part("error_factors", 1, {"measure": None, "repeat": None})


@dataclass(frozen=True, eq=False)
class Detection:
    points: Floats
    error90: Floats
    mirrored: bool
    flags: Flags
    score: float  # of appearance; 1 for a typical example
    uncertainty: float  # the mean error90 over its usual size

    @property
    def centre(self) -> complex:
        return complex(*(self.points.min(0) + self.points.max(0))) / 2

    def overlaps(self, centre: complex, size: float) -> bool:
        """Whether an object of that size there would overlap this one too much to be another."""
        return abs(self.centre - centre) < OVERLAP * max(extent(self.points), size)


@stored(
    "detector",
    changed(
        renamed={
            "hands": "mirror_policy",
            "reflection": "mirror_order",
            "usual": "usual_place",
            "looks": "appearance",
            "likeness": "typical_score",
            "calibration": "error_model",
        },
        added={"width_factors": _NO_FACTORS, "landmark_factors": _NO_FACTORS, "multiplicity": "several"},
    ),
    changed(added={"lines": {}}),
)
@dataclass(frozen=True, eq=False)
class Detector:
    mirror_policy: MirrorPolicy
    mirror_order: Ints | None  # of the points, if each fit is averaged with that to the mirrored picture
    template: Template
    usual_place: Candidate  # in shares of the picture's longer side, from its middle
    insets: Floats  # of the ends of open contours from the picture's edge
    appearance: AppearanceScore
    typical_score: float  # the median appearance score of held-out examples
    limits: QualityChecks
    error_model: ErrorModel
    width_factors: Factors = Factors()  # noqa: RUF009 (it is frozen)
    landmark_factors: Factors = Factors()  # noqa: RUF009
    multiplicity: Multiplicity = "several"
    lines: dict[str, str] = field(default_factory=dict)  # by contour: which of an anatomy's lines the examples follow

    def shapes(self, layout: Layout, points: Floats, error90: Floats) -> tuple[Shape, ...]:
        """Name a detection's points, with all that is needed to tell the error90 of measures between them."""
        shapes = (replace(shape, line=self.lines.get(shape.name, "")) for shape in layout.shapes(points, error90))
        return tuple((self.landmark_factors if s.kind == "point" else self.width_factors).on(s) for s in shapes)

    def find(self, fitter: Fitter, image: Image) -> list[Detection]:
        """Every object in the picture, the most confident first."""
        if min(image.shape) < SMALLEST_PICTURE or image.min() == image.max():
            return []
        if own_starts(fitter, image) is not None:
            return self._find_from_own_starts(fitter, image)
        found: list[Detection] = []
        for candidates in self._proposals(image):
            found = self._fit_candidates(fitter, image, candidates, found)
            if found and found[0].score > SURE and extent(found[0].points) > max(image.shape) / 2:
                break  # it is surely the object, and leaves no room for another
        found = [each for rank, each in enumerate(found) if each.score > (PLAUSIBLE_SECOND if rank else PLAUSIBLE)]
        if self.multiplicity == "several" or len(found) < 2:
            return found
        return self._drop_rivals(found, image.shape)

    def refit(self, fitter: Fitter, image: Image, points: Floats, pins: Floats, flip: bool) -> Detection:
        """Fit again from an earlier result, through the pins."""
        if flip:
            width = image.shape[1]
            image, points, pins = image[:, ::-1], mirrored(points, width), mirrored(pins, width)

        reduced = reduce_for_fit(fitter, image, points)
        start = reduced.to_part(points)

        def score(picture: Image) -> float:
            return float(self.appearance.scores(picture, start).mean())

        part = reduced.part
        if (plain := score(part)) < TRY_NEGATIVE * self.typical_score and score(negative(part)) > plain:
            image, part = negative(image), negative(part)
        fit = reduced.restore(fitter.refine([part], [start], pins=[reduced.to_part(pins)], near=True))
        return self.judge(fitter, image, fit, flip, pinned=np.isfinite(pins[:, 0]))

    def judge(self, fitter: Fitter, image: Image, fit: Fit, flip: bool, *, pinned: Bools | None = None) -> Detection:
        """A fit with its error90 and flags. `image` is as the model saw it, which is mirrored if `flip`."""
        shape, points = fitter.views[0].shape, fit.points[0]
        scale = self.scale_of(points)
        radii = self.error_model.radii(fit.spread[0] / scale)
        checks, by_point, score = run_checks(self.appearance, shape, image, points, radii, self.error_model.error90)
        flags = flags_of(checks, by_point, self.limits, shape.layout)
        if pinned is None:
            points = with_ends_placed(shape.layout, self.insets, points, image.shape)
        points = shape.finish(points, merge_below=shape.min_separation * min(scale, 1), errors=radii, held=pinned)
        return Detection(
            points=mirrored(points, image.shape[1]) if flip else points,
            error90=radii * max(scale, scale**0.5),  # a coarser picture loses detail as well as pixels
            mirrored=flip,
            flags=flags,
            score=score / self.typical_score,
            uncertainty=checks.uncertainty,
        )

    def scale_of(self, points: Floats) -> float:
        """The object's size over that of the examples."""
        frame = self.appearance.frame
        return frame.pose(points).scale * frame.zoom

    def _proposals(self, image: Image) -> Iterator[list[Candidate]]:
        """Candidates for a picture cropped to its object, then for a whole film, and last the usual place."""
        side, usual = max(image.shape), self.usual_place
        sizes = _search_sizes(side, usual.size)
        large = self._search(image, sizes[:CROPPED_LEVELS])
        if self.mirror_policy == "both":
            yield large[:1]
        else:
            yield [each for each in large if each.score > WEAKEST_OF_BEST_CROPPED * large[0].score]
        ranked = sorted(large + self._search(image, sizes[CROPPED_LEVELS:]), key=lambda each: -each.score)
        yield [each for each in ranked if each.score > max(WEAKEST, WEAKEST_OF_BEST * ranked[0].score)]
        yield [replace(usual, centre=middle_of(image) + side * usual.centre, size=side * usual.size)]

    def _search(self, image: Image, sizes: Sequence[float]) -> list[Candidate]:
        """The template's candidates under the mirror policy, best first."""
        candidates = self.template.search(image, sizes)
        if self.mirror_policy == "both":  # a fit tries both anyway
            return [replace(c, mirrored=False, angle=-c.angle) if c.mirrored else c for c in candidates]
        weighted = (replace(c, score=c.score * self._mirror_weight(c.mirrored)) for c in candidates)
        return sorted((c for c in weighted if c.score > 0), key=lambda c: -c.score)

    def _mirror_weight(self, flip: bool) -> float:
        return {"own": 0.0, "seldom": MIRROR_PENALTY}.get(self.mirror_policy, 1.0) if flip else 1.0

    def _fit_candidates(
        self, fitter: Fitter, image: Image, candidates: Sequence[Candidate], found: list[Detection]
    ) -> list[Detection]:
        """What was `found` before, with whatever fits from the candidates add or improve."""
        tried: list[Candidate] = []
        for candidate in candidates:
            if not self._is_worth_a_fit(candidate, tried, found):
                continue
            tried.append(candidate)
            seen = _as_model_sees(image, candidate.mirrored, candidate.inverted)
            fit = self._fit(fitter, seen, self.template.start(candidate, image.shape[1]))
            detection = self.judge(fitter, seen, fit, candidate.mirrored)
            if detection in self._suppress_non_maxima([*found, detection]):
                found = self._suppress_non_maxima([*found, self._restart_if_doubtful(fitter, seen, detection)])
            if len(tried) == MOST_FITS:
                break
        return found

    def _restart_if_doubtful(self, fitter: Fitter, image: Image, best: Detection) -> Detection:
        """A start of the wrong size leaves a side on the skin or within the bone, and the fit doubts itself there."""
        mean, layout = fitter.views[0].shape.mean, fitter.views[0].shape.layout
        if not layout.has_contours:
            return best  # a landmark on the wrong limb looks as good as on its own, so the score cannot choose
        for size in RESTART_SIZES:
            if best.uncertainty < RESTART_ABOVE or best.score < PLAUSIBLE_SECOND:
                break
            points = mirrored(best.points, image.shape[1]) if best.mirrored else best.points
            again = self.judge(
                fitter, image, self._fit(fitter, image, fit_pose(mean, points)(size * mean)), best.mirrored
            )
            best = max(best, again, key=lambda each: each.score)
        return best

    def _is_worth_a_fit(self, candidate: Candidate, tried: Sequence[Candidate], found: Sequence[Detection]) -> bool:
        here = [c for c in tried if abs(c.centre - candidate.centre) < ONE_PLACE * max(c.size, candidate.size)]
        if len(here) >= MOST_AT_ONE_PLACE or any(_would_end_alike(c, candidate) for c in here):
            return False
        # The template cannot tell the sides of a nearly symmetric object apart, but a fit can.
        if self.mirror_policy == "either" and here and all(c.mirrored != candidate.mirrored for c in here):
            return True
        return not any(each.score > SURE and each.overlaps(candidate.centre, candidate.size) for each in found)

    def _fit(self, fitter: Fitter, image: Image, start: Floats) -> Fit:
        reduced = reduce_for_fit(fitter, image, start)
        return reduced.restore(fit_both_ways(fitter, self.mirror_order, reduced.part, reduced.to_part(start)))

    def _find_from_own_starts(self, fitter: Fitter, image: Image) -> list[Detection]:
        """The best fit from where the method itself would start, if it is plausible."""
        flips = (False,) if self.mirror_policy == "own" else (False, True)
        found = []
        for flip, invert in product(flips, (False, True)):
            seen = _as_model_sees(image, flip, invert)
            for start in own_starts(fitter, seen) or ():
                found.append(self.judge(fitter, seen, fitter.refine([seen], [start]), flip))
        return [best for best in self._suppress_non_maxima(found)[:1] if best.score > PLAUSIBLE]

    def _suppress_non_maxima(self, found: Sequence[Detection]) -> list[Detection]:
        """The best of each overlapping group, best first."""
        kept: list[Detection] = []
        for detection in sorted(found, key=lambda each: -each.score * self._mirror_weight(each.mirrored)):
            if not any(better.overlaps(detection.centre, extent(detection.points)) for better in kept):
                kept.append(detection)
        return kept

    def _drop_rivals(self, found: Sequence[Detection], shape: tuple[int, ...]) -> list[Detection]:
        """The best, and those others that examples of one object give reason to believe. A close rival is flagged."""
        best, *others = found

        def is_credible(other: Detection) -> bool:
            alike = other.score > SURE or of_like_size(best.points, other.points)
            room = has_room(best.points, self.usual_place.size, shape)
            return (room and alike) or are_pair(best.points, other.points, shape[1])

        kept = [other for other in others if self.multiplicity == "one_unless_room" and is_credible(other)]
        if any(other.score > RIVAL * best.score for other in others if other not in kept):
            best = replace(best, flags=joined(best.flags, AMBIGUOUS))
        return [best, *kept]


def _search_sizes(side: int, usual_share: float) -> list[float]:
    """The extents to search for in a picture with this longer side, largest first. They reach the usual one."""
    largest = LARGEST_SHARE * side
    smallest = max(side * min(SMALLEST_SHARE, usual_share / 2), SMALLEST_PIXELS)
    smallest = min(smallest, side * usual_share)
    levels = np.arange(np.log(largest / smallest) / np.log(SCALE_STEP) + 1)
    return list((largest / SCALE_STEP**levels).tolist())


def _as_model_sees(image: Image, flip: bool, invert: bool) -> Image:
    image = negative(image) if invert else image
    return image[:, ::-1] if flip else image


def _would_end_alike(a: Candidate, b: Candidate) -> bool:
    """Whether fits from the two would most likely end in the same place."""
    return (
        abs(a.centre - b.centre) < SAME_CENTRE * a.size
        and abs(np.log(a.size / b.size)) < SAME_LOG_SIZE
        and abs(a.angle - b.angle) < SAME_ANGLE
        and (a.mirrored, a.inverted) == (b.mirrored, b.inverted)
    )
