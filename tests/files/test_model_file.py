import json
import zipfile
from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ossa
from ossa import InputError
from ossa.core.arrays import Floats
from ossa.core.stored import DECLARED, Declaration, changed, stored
from ossa.io import model_file


@stored("test.pose")
@dataclass(frozen=True)
class Pose:
    factor: complex
    shift: complex = 0


@stored("test.record")
@dataclass(frozen=True, eq=False)
class Record:
    weights: tuple[Floats, ...]
    pose: Pose | None
    settings: dict[str, object]


@pytest.fixture
def saved(tmp_path):
    weights = np.arange(600, dtype=np.float32).reshape(20, 30)
    model_file.save(Record((weights, weights), Pose(2j, 1), {"array": 3, "名": None}), tmp_path / "m.ossa")
    return tmp_path / "m.ossa"


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members["manifest.json"])
    change(manifest)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {"manifest.json": json.dumps(manifest)}).items():
            archive.writestr(name, content)


def test_a_record_comes_back_whole(saved):
    record = model_file.load(saved, Record)
    assert_array_equal(record.weights[1], np.arange(600, dtype=np.float32).reshape(20, 30), strict=True)
    assert (record.pose, record.settings) == (Pose(2j, 1), {"array": 3, "名": None})


@pytest.mark.parametrize(
    "change",
    [
        lambda manifest: manifest.update(version=99),
        lambda manifest: manifest["model"]["fields"]["pose"].update(version=2),
        lambda manifest: manifest["model"]["fields"]["pose"].update(part="Popen"),
    ],
)
def test_a_later_format_or_part_asks_for_an_upgrade(saved, change):
    rewrite(saved, change)
    with pytest.raises(InputError, match="later ossa"):
        model_file.load(saved, Record)


def test_a_part_that_could_not_be_read_back_is_not_saved(saved):
    @dataclass
    class Undeclared:
        weight: float

    before = saved.read_bytes()
    with pytest.raises(TypeError, match=r"Undeclared .* @stored"):
        model_file.save(Undeclared(1.0), saved)
    assert saved.read_bytes() == before


def test_a_part_outlives_new_names_for_its_class_and_fields(saved, monkeypatch):
    @dataclass(frozen=True)
    class Similarity:
        turn: complex
        mirrored: bool

    upgrades = changed(renamed={"factor": "turn"}), changed(added={"mirrored": False}, dropped=["shift"])
    monkeypatch.delitem(DECLARED, Pose)
    monkeypatch.setitem(DECLARED, Similarity, Declaration("test.pose", Similarity, upgrades))
    assert model_file.load(saved, Record).pose == Similarity(2j, False)


def test_a_default_does_not_stand_in_for_a_lost_field(saved):
    rewrite(saved, lambda manifest: manifest["model"]["fields"]["pose"]["fields"].pop("shift"))
    with pytest.raises(InputError, match="damaged"):
        model_file.load(saved, Record)


def test_no_two_parts_share_a_tag():
    assert ossa.Model in DECLARED
    assert len({declaration.tag for declaration in DECLARED.values()}) == len(DECLARED)


@pytest.mark.parametrize(
    "damage", [lambda b: b[: len(b) // 2], lambda b: b[:1500] + b"\xff" * 9 + b[1509:], lambda b: b""]
)
def test_damage_is_noticed(saved, damage):
    saved.write_bytes(damage(saved.read_bytes()))
    with pytest.raises(InputError, match="damaged"):
        model_file.load(saved, Record)
