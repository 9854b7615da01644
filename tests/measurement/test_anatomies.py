"""An anatomy is one file, and a kind of measure is one module and one line."""

import re
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import ossa
from ossa.core.errors import InputError
from ossa.core.labels import Annotation, Labels, Shape
from ossa.measurement import Measurement, anatomy, kinds, spec
from ossa.measurement.kinds.base import Measure, SeriesMeasure
from ossa.measurement.measured import measure_labels
from ossa.measurement.series import Curve
from ossa.measurement.spec import default_spec, read_spec
from ossa.report.overlay import marks_of
from ossa.ui.web.measuring import Measuring
from ossa.ui.web.names import Setup, anatomy_cards

pytestmark = pytest.mark.filterwarnings("ignore::ossa.InputWarning")
MANUAL = Path(__file__).parents[2] / "docs" / "measure.md"


def marked(frame=None, **places):
    return Annotation(Path("a.png"), tuple(Shape(name, "point", [at]) for name, at in places.items()), frame)


@pytest.fixture
def with_hip(tmp_path, monkeypatch):
    """The manual's hip, among the anatomies."""
    folder = shutil.copytree(anatomy.FOLDER, tmp_path / "anatomies")
    (folder / "hip.toml").write_text(re.search(r'title = "Hip"[^`]*', MANUAL.read_text("utf-8"))[0], "utf-8")
    monkeypatch.setattr(anatomy, "FOLDER", folder)
    caches = anatomy.anatomy_documents, spec.automatic_specs
    for each in caches:
        each.cache_clear()
    yield
    for each in caches:
        each.cache_clear()


def test_a_hip_in_one_file_is_measured_by_the_command_and_offered_by_the_page(with_hip):
    table = ossa.measure(Labels([marked(head=(0, 0), neck_base=(10, 10), shaft=(10, 50))])).table
    assert dict(zip(table["measure"], table["value"], strict=True)) == approx({"neck_shaft": 135})
    setup = next(card["setup"] for card in anatomy_cards() if card["title"] == "Hip").checked()
    assert default_spec(setup.kinds) == read_spec("hip")
    assert len(default_spec([*setup.kinds, "femur", "tibia"]).measures) == 2


@pytest.mark.parametrize("name", anatomy.anatomy_documents())
def test_each_anatomy_passes_the_checks_that_it_is_spared_in_use(name):
    document = anatomy.anatomy_documents()[name]
    names, unchecked = anatomy.anatomy_of(document).names, spec._spec_of_anatomies((name,))
    assert {*unchecked.landmarks, *unchecked.contours} <= set(names)
    assert not unchecked.measures or read_spec(name) == unchecked


def test_measuring_an_anatomy_does_not_wait_for_pydantic():
    code = "import sys; from ossa.measurement.spec import default_spec as d; assert d(['femur', 'tibia']).measures"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'pydantic' not in sys.modules"], check=True)


def test_gait_is_measured_only_when_asked_and_its_card_asks():
    setup = next(card["setup"] for card in anatomy_cards() if card["title"] == "Gait")
    assert not default_spec(setup.kinds).measures
    assert Measuring(None, None, setup).spec == read_spec("gait")


def test_a_projects_own_measures_join_those_of_its_anatomy():
    drawn = {"femur": "open", "tibia": "open", "a": "point", "b": "point"}
    names = [{"name": name, "kind": kind} for name, kind in drawn.items()]
    setup = Setup(names=names, measures=[{"name": "ab", "kind": "distance", "ends": ["a", "b"]}])
    both = {"joint_space": {}, "distance": {"ab": {"between": ["a", "b"]}}}
    assert Measuring(None, None, setup).spec == read_spec(both)


@dataclass(frozen=True, kw_only=True)
class Growth(SeriesMeasure):
    of: str

    @property
    def landmarks(self):
        return (self.of,)

    def curves(self, series):
        x = series.points[[self.of]].positions[:, 0, 0]
        yield Curve(self.name, x - x[0], series.scale.unit, x * np.nan, series.flags)


@dataclass(frozen=True, kw_only=True)
class Facing(Measure):
    def prepare(self, scene):
        return replace(scene, annotation=replace(scene.annotation, side="left", side_source="anatomy"))

    def measure(self, scene):
        triangle = np.array([[0.0, 0], [1, 0], [0, 1], [0, 0]])
        yield Measurement(self.name, np.nan, "", word=scene.annotation.side, lines=(triangle, triangle + 1))


@pytest.fixture
def toys(monkeypatch):
    for name, kind in {"growth": Growth, "facing": Facing}.items():
        monkeypatch.setitem(sys.modules, f"{kinds.__name__}.{name}", SimpleNamespace(**{kind.__name__: kind}))
        monkeypatch.setitem(kinds.KINDS, name, kind.__name__)


def test_a_kind_may_need_a_whole_recording_in_2d_and_3d(toys):
    frames = [5, 2, 3]
    in_space = pd.DataFrame({"frame": frames, "name": "b", "x": frames, "y": 0, "z": 0})
    for points in ([marked(frame, b=(10 + frame, 0)) for frame in frames], in_space):
        table = ossa.measure(points, spec={"growth": {"more": {"of": "b"}}}).table
        assert table.set_index("frame")["value"].to_dict() == approx({2: 0, 3: 1, 5: 3})
    with pytest.raises(InputError, match=r"\[growth.more\] has 'off', which is none of: views, of"):
        read_spec({"growth": {"more": {"off": "ab"}}})


def test_a_kind_may_tell_the_side_give_a_word_and_draw_polygons(toys, tmp_path):
    labels, wanted = Labels([marked(a=(0, 0))]), {"facing": {"faces": {}}, "show": {"headline": ["fac*"]}}
    row = ossa.measure(labels, spec=wanted, wide=True, report=tmp_path / "report.html").table.iloc[0]
    assert row[["side", "side_source", "faces"]].tolist() == ["left", "anatomy", "left"]
    assert ossa.measure(labels, spec=wanted).table["word"].tolist() == ["left"]
    assert [text for _, text in marks_of(measure_labels(labels, read_spec(wanted))[0].values)] == ["left", ""]


def test_a_misspelt_anatomy_is_answered_with_those_there_are():
    with pytest.raises(ossa.InputError, match=r"knees is neither a file nor an anatomy\. Choose from .*knee"):
        read_spec("knees")
