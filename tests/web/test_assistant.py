"""The model's side of the page, without a browser."""

import threading
import time
from dataclasses import replace

import numpy as np
import pytest

import ossa
from ossa.geometry.curves import distances_to
from ossa.progress import steps
from ossa.simulate.gait import simulate_gait
from ossa.simulate.knees import simulate_knees
from ossa.web.jobs import Job, Jobs, Outcome
from ossa.web.material import open_material
from ossa.web.project import Choices, Project, Who


def finished(jobs):
    while jobs.progress:
        time.sleep(0.01)
    return jobs.outcomes[-1][1]


def test_a_job_can_be_stopped_and_a_failed_one_does_not_block_the_next():
    jobs, begun = Jobs(), threading.Event()

    def endless():
        for _ in steps(iter(int, 1), "Counting", 10**12):
            begun.set()

    def refused():
        raise ossa.InputError("No.")

    jobs.start(Job("run", "Running", endless))
    jobs.start(Job("train", "Training", lambda: Outcome("dropped")))
    begun.wait()
    jobs.stop()
    assert finished(jobs) == Outcome("Running was stopped.")
    for name, work in enumerate((refused, lambda: 1 / 0, lambda: Outcome("Done."))):
        jobs.start(Job(str(name), "Training", work))
    finished(jobs)
    assert [outcome.failed for _, outcome in jobs.outcomes] == [False, True, True, False]


def test_work_in_progress_does_not_stop_training_or_pass_for_finished(tmp_path):
    truth = list(simulate_knees(7, size=96, sides=("right",)).save(tmp_path))
    femur, *rest = truth[0].shapes
    off_the_top = np.vstack([femur.points[0] - (0, 40), femur.points])
    truth[0] = replace(truth[0], shapes=(replace(femur, points=off_the_top, origin="accepted"), *rest))
    truth[3] = replace(truth[3], shapes=(*truth[3].shapes, ossa.Shape("spur", "point", [(40, 40)])))
    truth[4] = replace(truth[4], shapes=tuple(replace(shape, origin="model") for shape in truth[4].shapes))
    truth[6].file.write_bytes(b"damaged")
    project = Project(open_material([str(tmp_path)]), choices=Choices(method="asm"))
    project.import_labels(truth[:5])
    desk = project.desk(Who())

    desk.start("train")
    outcome = finished(desk.jobs)
    assert outcome.message.startswith("Learned from 4 pictures")
    assert "'spur' was left out" in outcome.warnings[0]
    desk.start("run")
    assert not finished(desk.jobs).failed
    flags = {annotation.file: annotation.flag for annotation in desk.results()}
    assert flags[truth[3].file] == ""
    assert "not finished" in flags[truth[4].file]
    assert "damaged" in flags[truth[6].file]

    other = Project(open_material([str(tmp_path)]), tmp_path / "other")
    other.import_model(desk.assistant.model_file)
    finished((guest := other.desk(Who())).jobs)
    assert {shape.name for shape in guest.sheet(5)["objects"][0].shapes} == set(other.setup.kinds)

    simulate_gait(3, size=64).save(tmp_path / "gait")
    with pytest.raises(ossa.InputError, match="not trained on frames"):
        Project(open_material([str(tmp_path / "gait/side.avi")])).import_model(desk.assistant.model_file)


@pytest.mark.filterwarnings("ignore::ossa.InputWarning")
def test_a_calibration_gives_epipolar_lines_before_anything_is_labelled(tmp_path):
    simulation = simulate_gait(3, size=128)
    side, top = simulation.save(tmp_path)[:2]
    columns = [(camera.matrix / camera.matrix[2, 3]).ravel()[:11] for camera in simulation.cameras]
    np.savetxt(tmp_path / "cameras.csv", np.transpose(columns), delimiter=",")
    material = open_material([f"side={side.file}", f"top={top.file}"])
    gauge = Project(material, choices=Choices(calibration=[tmp_path / "cameras.csv"])).gauge
    for view, (here, there) in enumerate([(side, top), (top, side)]):
        for seen, partner in zip(here.shapes, there.shapes, strict=True):
            ((other, line),) = gauge.epipolar(view, seen.points[0], [])
            assert other == 1 - view
            assert distances_to(np.array([(p["x"], p["y"]) for p in line]), partner.points) < 0.01
