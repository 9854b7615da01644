"""How far apart two sets put each landmark and contour."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ossa.agreement.label_sets import LabelSet, Pair
from ossa.agreement.matching import Marked
from ossa.arrays import Floats
from ossa.geometry.curves import arc_lengths, curve_distance, looped, nearest_on
from ossa.labels import Annotation, Shape
from ossa.progress import steps

END_SLACK = 0.02  # of a contour's length


def whole_shapes(annotation: Annotation, names: Sequence[str]) -> dict[str, Shape]:
    """The shapes by name, with each branch among `names` in full. Where one is not drawn, it follows its contour."""
    shapes = {shape.name: shape for shape in annotation.shapes if not shape.trunk}
    for name in names:
        trunk = shapes.get(name.partition(":")[0])
        if name not in shapes and trunk and trunk.kind != "point":
            curve = trunk.points
            for part in annotation.shapes:
                if part.name == name:
                    curve = (
                        part.points if part.kind == "closed" else _spliced(curve, part.points, trunk.kind == "closed")
                    )
            shapes[name] = Shape(name, trunk.kind, curve)
    return shapes


def _spliced(curve: Floats, part: Floats, closed: bool) -> Floats:
    """The curve with `part` in place of the arc between its ends; on a closed curve, of the nearer of the two arcs."""
    start, stop = nearest_on(looped(curve, closed), part[[0, -1]])[1]
    if start > stop:
        start, stop, part = stop, start, part[::-1]
    index = np.arange(len(curve))
    before, between, after = curve[index < start], curve[(index >= start) & (index <= stop)], curve[index > stop]
    if not closed:
        # A branch drawn in full need not end exactly where its contour does.
        slack = END_SLACK * arc_lengths(curve)[-1]
        head = before if arc_lengths(np.vstack([before, part[:1]]))[-1] > slack else before[:0]
        tail = after if arc_lengths(np.vstack([part[-1:], after]))[-1] > slack else after[:0]
        return np.vstack([head, part, tail])
    inside, outside = (np.vstack([part[:1], arc, part[-1:]]) for arc in (between, np.vstack([after, before])[::-1]))
    if curve_distance(part, inside) <= curve_distance(part, outside):
        return np.vstack([before, part, after])
    return np.vstack([between, part[::-1]])


def shape_distance(a: Shape, b: Shape) -> float:
    """The distance between landmarks, or the mean distance between contours over both directions."""
    if a.kind == "point":
        return float(np.linalg.norm(a.points - b.points))
    return curve_distance(a.points, b.points, closed=a.kind == "closed")


def pair_distances(pairs: Sequence[Pair], objects: Sequence[Marked], spacings: Floats) -> pd.DataFrame:
    """A row for each pair and each item, a shape of an object, that both have. `spacings` is (n_objects, 2).

    The columns are `pair`, `item`, `object`, `name`, `size`, and for landmarks `dx` and `dy`, which are a minus b.
    """
    items: dict[tuple[int, str], int] = {}
    shapes: dict[LabelSet, dict[int, Shape]] = {}
    for labelled in dict.fromkeys(side for pair in pairs for side in (pair.a, pair.b)):
        names = labelled.labels.names
        shapes[labelled] = {
            items.setdefault((number, name), len(items)): Shape(name, shape.kind, shape.points * spacings[number])
            for number, marked in enumerate(objects)
            if labelled in marked
            for name, shape in whole_shapes(marked[labelled], names).items()
        }
    points = {labelled: _landmarks(own, len(items)) for labelled, own in shapes.items()}
    contours = {labelled: {item for item in own if own[item].kind != "point"} for labelled, own in shapes.items()}

    columns = []
    for position, pair in enumerate(steps(pairs, "Comparing pairs", len(pairs))):
        offsets = points[pair.a] - points[pair.b]
        sizes = np.hypot(*offsets.T)
        for item in contours[pair.a] & contours[pair.b]:
            sizes[item] = shape_distance(shapes[pair.a][item], shapes[pair.b][item])
        both = np.flatnonzero(np.isfinite(sizes))
        columns.append((np.full(len(both), position), both, sizes[both], *offsets[both].T))
    joined = map(np.concatenate, zip(*columns, strict=True))
    table = pd.DataFrame(dict(zip(("pair", "item", "size", "dx", "dy"), joined, strict=True)))
    table["object"] = np.array([number for number, _ in items])[table["item"]]
    named = [name for _, name in items]
    table["name"] = pd.Categorical(named, list(dict.fromkeys(named)))[table["item"].to_numpy()]
    return table


def _landmarks(shapes: dict[int, Shape], count: int) -> Floats:
    points = np.full((count, 2), np.nan)
    for item, shape in shapes.items():
        if shape.kind == "point":
            points[item] = shape.points[0]
    return points
