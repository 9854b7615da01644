"""The demos, and the tutorials that start from them, with fewer pictures and less training than users get."""

import re
import shlex
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from pytest import approx

import ossa
from ossa.api.demo import jobs as demo
from ossa.measurement.spec import read_spec
from ossa.methods import STILLS_METHOD
from ossa.methods.registry import METHODS
from ossa.report.page import Page

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(autouse=True)
def small(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name, size in {"LABELLED_KNEES": 10, "SUBJECTS": 3, "FRAMES": 20, "LABELLED_FRAMES": 6}.items():
        monkeypatch.setattr(demo, name, size)
    method = METHODS[STILLS_METHOD]
    monkeypatch.setitem(METHODS, STILLS_METHOD, replace(method, defaults=replace(method.defaults, effort=0.1)))


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


@pytest.fixture
def follow(run, monkeypatch):
    """Run a page's commands, and return the error that its demo reports."""

    def follow(page):
        said = ""
        for line in "".join(blocks(page, "sh")).splitlines():
            program, *arguments = shlex.split(line)
            if program == "cd":
                monkeypatch.chdir(*arguments)
            else:
                status, printed = run(*arguments)
                assert (program, status) == ("ossa", 0), f"{line}\n{printed}"
                said += printed
        assert demo.SIMULATED in Path("report.html").read_text("utf-8")
        return reported_error(said)

    return follow


def reported_error(summary):
    return float(re.search(r"off the truth by (\d+\.\d+)", summary)[1])


def test_the_knee_tutorial(follow):
    assert follow("tutorial-knees.md") < 0.6
    widths, truth = pd.read_csv("widths.csv"), ossa.measure("truth.csv", info="info.csv", wide=True).table
    assert set(widths["unit"]) == {"mm"}
    assert sorted(widths["medial_min"]) == approx(sorted(truth["medial_min"]), abs=1)
    assert truth["medial_min_change"].mean() == approx(-0.5, abs=0.05)
    assert widths["medial_min_change"].mean() == approx(-0.5, abs=0.4)
    assert (widths["medial_min_error90"] > 0).all()
    study = pd.read_csv("../study/measurements.csv")
    assert study["medial_min_change"].mean() == approx(-0.5, abs=0.3)
    assert Path("../agreement/report.html").is_file()


def test_the_gait_tutorial(follow, monkeypatch):
    monkeypatch.setattr(demo, "GAIT_FRAMES", 40)
    monkeypatch.setattr(demo, "STRIDE", 14)
    assert follow("tutorial-gait.md") < 4
    angles = pd.read_csv("angles.csv")
    stride = pd.read_csv("angles.mean.csv").query("view == '3d' and measure == 'femur_to_pelvis_left'")["mean"]
    assert len(stride) == 101 and 40 < stride.argmin() < 60 and stride.max() - stride.min() == approx(42, abs=8)
    assert angles["femur_left"].count() == 40 and angles["femur_left"].median() == approx(42, abs=1.5)
    assert angles["femur_to_pelvis_left_error90"].median() > 0
    assert pd.read_csv("angles.3d.csv")["reprojection"].median() < 1.5


def test_the_lips_demo_sees_the_mouth_shut_and_open():
    result = ossa.demo("lips")
    assert result.report == Path("ossa-demo/lips/report.html") and reported_error(result.summary) < 3
    opening = pd.read_csv("ossa-demo/lips/opening.csv")["value"]
    assert opening.min() < 1 and opening.max() > 15


@pytest.mark.parametrize("page", ["measure.md", "knees.md", "kinematics.md"])
def test_the_manuals_specs_are_valid(page):
    for text in blocks(page, "toml"):
        Path("spec.toml").write_text(text, "utf-8")
        spec = read_spec("spec.toml")
        assert spec.landmarks or spec.contours


def test_a_demo_overwrites_only_its_own_folder(run, monkeypatch):
    def empty(folder):
        Page("Nothing").write(folder / "report.html")
        return demo.Demo(folder / "report.html", "")

    monkeypatch.setitem(demo.DEMOS, "knee", empty)
    assert [run("demo")[0], run("demo")[0], run("demo", "lips", "-o", "ossa-demo/knee")[0]] == [0, 0, 2]
    Path("labels.csv").write_text("mine")
    status, printed = run("demo", "-o", ".")
    assert status == 2 and "new folder" in printed and Path("labels.csv").read_text() == "mine"
    assert "knee, gait, lips, study" in run("demo", "hip")[1]
