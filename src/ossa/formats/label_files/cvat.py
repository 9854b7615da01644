"""CVAT's XML 1.1, for images and for video. Coordinates are taken to count from the corner of the picture."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from xml.etree.ElementTree import Element

import numpy as np

from ossa.formats.conventions import CORNER
from ossa.formats.documents import parse_xml, read_text
from ossa.formats.label_files.objects import ellipse, landmarks, objects
from ossa.formats.label_files.pictures import only_one, picture_at
from ossa.formats.named_file import NamedFile
from ossa.labels import Annotation, Shape


def read(file: NamedFile) -> Iterator[Annotation]:
    root = parse_xml(file.path, read_text(file.path))
    if root.tag != "annotations":
        raise file.error("it is not a CVAT file. Export as 'CVAT for images 1.1' or 'CVAT for video 1.1'.")
    if len(root.findall("meta/project/tasks/task")) > 1 and root.find("track") is not None:
        raise file.error("it holds the videos of several tasks. Export each task by itself.")
    source = root.findtext("meta//source") or ""
    names = [image.attrib["name"] for image in root.iterfind("image")]
    # An image's id is only its place among the names; a video's frames are exported as frame_000012.
    frames = [name.removeprefix("frame_").partition(".")[0] for name in names]
    from_video = bool(source or "file" in file.options) and all(name.startswith("frame_") for name in names)
    only_one(file, () if from_video else names)
    video = picture_at(file, source or file.path.stem)
    for image, name, frame in zip(root.iterfind("image"), names, frames, strict=True):
        drawn = [(_group(item), shape) for item in image for shape in _shapes(item, item.get("label", ""), file)]
        picture = video if from_video else picture_at(file, name)
        yield from objects(file, picture, int(frame) if from_video else None, drawn)
    for (number, instance), shapes in sorted(_tracked(root, file).items(), key=lambda item: item[0]):
        yield Annotation(video, tuple(shapes), number, instance=instance)


def _tracked(root: Element, file: NamedFile) -> dict[tuple[int, int], list[Shape]]:
    """Shapes by frame and instance. A track joins the first object of its group that lacks such a shape then."""
    found: dict[tuple[int, int], list[Shape]] = defaultdict(list)
    groups = sorted({_group(track) or 0 for track in root.iterfind("track")})
    for track in root.iterfind("track"):
        drawn = [
            (int(item.attrib["frame"]), shape)
            for item in track
            for shape in _shapes(item, track.get("label", ""), file)
        ]
        instance = groups.index(_group(track) or 0)
        while any(
            not shape.trunk and shape.name == other.name
            for frame, shape in drawn
            for other in found.get((frame, instance), ())
        ):
            instance += len(groups)
        for frame, shape in drawn:
            part = Counter(other.name for other in found[frame, instance])[shape.name]
            found[frame, instance].append(Shape(shape.name, shape.kind, shape.points, part))
    return found


def _group(element: Element) -> int | None:
    return int(element.get("group_id") or 0) or None


def _shapes(item: Element, label: str, file: NamedFile) -> list[Shape]:
    name = label.strip() or item.tag
    if item.get("outside") == "1" or item.tag in ("tag", "attribute"):
        return []
    if item.tag == "skeleton":
        return [shape for node in item for shape in _shapes(node, node.get("label", ""), file)]
    if item.get("keyframe") == "0":
        file.note("left out the frames that CVAT interpolated, of", name)
        return []
    if item.tag == "ellipse":
        centre, radii = (np.array([item.attrib[f"{letter}x"], item.attrib[f"{letter}y"]], float) for letter in "cr")
        return [Shape(name, "closed", ellipse(centre - CORNER, radii, float(item.get("rotation", 0))))]
    if item.tag not in ("points", "polyline", "polygon"):
        file.note("left out boxes, cuboids and masks", name)
        return []
    points = np.array([pair.split(",") for pair in item.attrib["points"].split(";")], float) - CORNER
    if item.tag == "points":
        return landmarks(name, points)
    return [Shape(name, "open" if item.tag == "polyline" else "closed", points)]
