"""What a release offered, and what it saved, works in every later one."""

import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from released.parts import declared_parts, listed_parts
from released.refinement import images_for, refinements
from released.surface import surface

import ossa
from ossa.io.model_file import FORMAT_VERSION

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
every_model = pytest.mark.parametrize(
    "path", sorted(HERE.glob("format-*/*.ossa")), ids=lambda path: f"{path.parent.name}/{path.stem}"
)


def test_the_public_surface_is_the_listed_one():
    listed, present = set((HERE / "surface.txt").read_text().splitlines()), set(surface())
    assert not listed - present, "users' programs rely on these"
    assert not present - listed, "if these are meant to be public for good, run surface.py"


def test_the_reference_names_everything_public():
    reference = (ROOT / "docs/api.md").read_text("utf-8")
    assert [name for name in ossa.__all__ if not re.search(rf"`{name}\b", reference)] == ["__version__"]


def test_every_format_has_fixtures():
    assert all(any((HERE / f"format-{number}").glob("*.ossa")) for number in range(1, FORMAT_VERSION + 1))


def test_every_part_is_listed():
    assert not declared_parts().keys() - listed_parts().keys(), "run tests/released/parts.py"


def test_no_part_is_lost_or_changes_its_fields_without_an_upgrade():
    declared = declared_parts()
    versions = dict(declared.keys())
    for (tag, version), names in listed_parts().items():
        assert versions.get(tag, 0) >= version, f"saved models hold version {version} of {tag}"
        assert declared.get((tag, version), names) == names, f"give {tag} an upgrade in its @stored"


@every_model
def test_a_released_method_refines_a_start_as_it_did(path):
    with np.load(path.with_suffix(".npz")) as recorded:
        start, expected = recorded["start"], recorded["expected"]
    result = refinements(ossa.load_model(path)._fitter, images_for(path), start)
    assert_allclose(result[..., :2], expected[..., :2], atol=0.06)  # older libraries differ by 0.05 px
    assert_allclose(result[..., 2:], expected[..., 2:], rtol=0.02)


@every_model
def test_a_released_model_finds_about_what_it_found(path):
    """Loosely, so that detection, tracking and the error model may improve."""
    model, pictures = ossa.load_model(path), dict(np.load(path.parent / "pictures.npz"))
    if path.stem.startswith("stills"):
        result = ossa.fit(model, pictures["knee"])
    else:
        result = ossa.track(model, ["lips.avi"] if "lips" in path.stem else ["side.avi", "top.avi"], arrays=pictures)
    shapes, before = [s for annotation in result for s in annotation.shapes], np.loadtxt(path.with_suffix(".txt"))
    distances = np.linalg.norm(np.vstack([shape.points for shape in shapes]) - before[:, :2], axis=1)
    ratios = np.concatenate([shape.error90 for shape in shapes]) / before[:, 2]
    assert distances.mean() < 1
    assert 0.5 < np.median(ratios) < 2
