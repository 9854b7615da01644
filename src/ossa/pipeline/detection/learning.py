"""Learning the detector: its template from the examples, and its limits and errors from held-out fits."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace

import numpy as np

from ossa.core.arrays import Floats, Image, Ints
from ossa.core.geometry.pose import Pose
from ossa.core.progress import steps
from ossa.methods.base import Example, Fit, Fitter, TrainingSet
from ossa.pipeline.detection.appearance import learn_appearance_score
from ossa.pipeline.detection.checks import learn_limits, run_checks
from ossa.pipeline.detection.detector import SURE, Detector
from ossa.pipeline.detection.ends import learn_insets
from ossa.pipeline.detection.measure_errors import Placed, learn_landmark_factors, learn_width_factors, retake
from ossa.pipeline.detection.mirror_averaging import fit_both_ways
from ossa.pipeline.detection.multiplicity import are_pair
from ossa.pipeline.detection.template import SCALE_STEP, Candidate, Template, learn_template
from ossa.pipeline.held_out import HeldOut
from ossa.pipeline.uncertainty import learn_error_model
from ossa.shape.epipolar import Rig
from ossa.shape.symmetry import mirror_order

START_SIZES = (-1.3, -0.3, 0.7)  # in scale steps from the labelled size, which a real search would not hit exactly
START_REACH = 0.3  # from the labelled centre, as a share of the object's size
LEAST_TYPICAL_SCORE = 0.1
RETAKES_PER_EXAMPLE, MOST_RETAKES = 2, 48
MOST_SEARCHED = 8  # examples that are searched for false detections


@dataclass(frozen=True, eq=False)
class _Retake:
    example: int
    image: Image
    pose: Pose  # from the example's picture to this one
    fit: Fit


class DetectorTrainer:
    """`fit` a held-out still as detection would, and then `learn` the detector from all such fits."""

    rig = Rig(())  # a still has one view

    def __init__(self, fitter: Fitter, training_set: TrainingSet, fold_of: Ints, pool: Executor) -> None:
        self._fitter, self._training_set, self._fold_of, self._pool = fitter, training_set, fold_of, pool
        self._examples = training_set.examples
        self._shape = shape = fitter.views[0].shape
        self._mirror_order = mirror_order(shape.layout, shape.mean) if training_set.twins else None
        template = pool.submit(learn_template, shape.mean, training_set.with_twins, np.random.default_rng(0))
        folds = np.resize(fold_of, len(training_set.with_twins))  # a twin is in its example's fold
        self._appearance, self._fold_appearances = learn_appearance_score(shape.mean, training_set.with_twins, folds)
        self._template = template.result()

    def fit(self, fitter: Fitter, example: Example) -> Fit:
        return fit_both_ways(fitter, self._mirror_order, example.images[0], _start(self._template, example))

    def learn(self, held_out: HeldOut) -> tuple[Detector, list[str]]:
        """The detector, which has nothing to warn of."""
        detector = self._with_factors(self._plain_detector(held_out), held_out)
        if _share_a_picture(self._examples):
            return detector, []
        fooled = any(_is_fooled(detector, self._fitter, example) for example in self._examples[:MOST_SEARCHED])
        return replace(detector, multiplicity="one" if fooled else "one_unless_room"), []

    def _plain_detector(self, held_out: HeldOut) -> Detector:
        layout, frame = self._shape.layout, self._appearance.frame
        scales = np.array([[frame.pose(points).scale * frame.zoom] for points in held_out.found])  # over the mean's
        error_model = learn_error_model(layout, held_out.errors / scales, held_out.spreads / scales)
        radii, usual = error_model.radii(held_out.spreads / scales), error_model.error90
        each = zip(self._examples, held_out.found, self._fold_of, radii, strict=True)
        checks, _, scores = zip(
            *(
                run_checks(self._fold_appearances[fold], self._shape, example.images[0], points, error90, usual)
                for example, points, fold, error90 in each
            ),
            strict=True,
        )
        return Detector(
            self._training_set.mirror_policy,
            self._mirror_order,
            self._template,
            _usual_place(self._template, self._training_set.with_twins),
            learn_insets(layout, self._training_set.with_twins),
            self._appearance,
            max(float(np.median(scores)), LEAST_TYPICAL_SCORE),
            learn_limits(checks),
            error_model,
        )

    def _with_factors(self, detector: Detector, held_out: HeldOut) -> Detector:
        """Calibrate measures on the held-out fits, each finished as `find` would finish it."""

        def place(image: Image, fit: Fit, back: Pose) -> Placed:
            detection = detector.judge(self._fitter, image, fit, flip=False)
            return Placed(back(detection.points), back.scale * detection.error90)

        layout, examples = self._shape.layout, self._examples
        found = [place(example.images[0], fit, Pose()) for example, fit in zip(examples, held_out.fits, strict=True)]
        drawn = [Placed(example.points[0], np.zeros(layout.size)) for example in examples]
        labelled = list(zip(found, drawn, strict=True))
        retaken = [(found[r.example], place(r.image, r.fit, r.pose.inverse)) for r in self._retakes(held_out)]
        return replace(
            detector,
            width_factors=learn_width_factors(layout, self._shape.mean, labelled, retaken),
            landmark_factors=learn_landmark_factors(layout, labelled, retaken),
        )

    def _retakes(self, held_out: HeldOut) -> list[_Retake]:
        def fit_retake(number: int) -> _Retake:
            k = number % len(self._examples)
            example = self._examples[k]
            image, pose = retake(example.images[0], held_out.found[k], np.random.default_rng(number))
            again = replace(example, images=(image,), points=(pose(example.points[0]),))
            return _Retake(k, image, pose, self.fit(held_out.fitters[k], again))

        count = min(RETAKES_PER_EXAMPLE * len(self._examples), MOST_RETAKES)
        return list(steps(self._pool.map(fit_retake, range(count)), "Checking on retaken pictures", count))


def _share_a_picture(examples: Sequence[Example]) -> bool:
    """Whether several objects are labelled in any one picture."""
    objects = {(label.file, label.frame, label.instance) for example in examples for label in example.sources}
    return len(objects) > len({(file, frame) for file, frame, _ in objects})


def _is_fooled(detector: Detector, fitter: Fitter, example: Example) -> bool:
    """Whether the model is sure of something in the example that is neither the labelled object nor its pair."""
    image, place = example.images[0], _place(detector.template, example)
    drawn = example.points[0][np.isfinite(example.points[0][:, 0])]
    return any(
        found.score > SURE
        and not found.overlaps(place.centre, place.size)
        and not are_pair(drawn, found.points, image.shape[1])
        for found in detector.find(fitter, image)
    )


def _start(template: Template, example: Example) -> Floats:
    """Where the template would start on this example, so that held-out errors include that of finding it."""
    image, labelled = example.images[0], _place(template, example)
    sizes = labelled.size * SCALE_STEP ** np.array(START_SIZES)
    near = (
        candidate
        for candidate in template.search(image, sizes.tolist())
        if abs(candidate.centre - labelled.centre) < START_REACH * labelled.size
        and not (candidate.mirrored or candidate.inverted)
    )
    return template.start(next(near, labelled), image.shape[1])


def _place(template: Template, example: Example) -> Candidate:
    frame, pose = template.frame, template.frame.pose(example.points[0])
    centre = complex(*pose((np.array(frame.size) - 1) / 2))
    return Candidate(1, centre, template.extent * pose.scale, pose.angle, False, False)


def _usual_place(template: Template, examples: Sequence[Example]) -> Candidate:
    """The median place, in shares of the picture's longer side from its middle."""
    rows = []
    for example in examples:
        place = _place(template, example)
        height, width = example.images[0].shape
        centre = (place.centre - complex(width - 1, height - 1) / 2) / max(width, height)
        rows.append([centre.real, centre.imag, place.size / max(width, height), place.angle])
    x, y, size, angle = np.median(rows, axis=0).tolist()
    return Candidate(1, complex(x, y), size, angle, False, False)
