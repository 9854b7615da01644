import numpy as np
import pandas as pd
import pytest
from formats.made import first_point, movie, number_in, png
from numpy.testing import assert_allclose

from ossa import Annotation, InputWarning, Shape, read_labels, write_labels
from ossa.formats.media import Media

HEADER = "scorer,me,me\nbodyparts,hip,hip\ncoords,x,y\n"
COLLECTED = "project/labeled-data/run/CollectedData_me.csv"


def test_rows_are_joined_to_frames_by_name(save):
    rows = "labeled-data/run/img000.png,,\nlabeled-data\\run\\img0777.png,7,7\nlabeled-data/run/img744.png,4,4\n"
    video, path = save("project/videos/run.avi", "x"), save(COLLECTED, HEADER + rows)
    found = {(a.file, a.frame, a.rater): first_point(a, "hip") for a in read_labels(video.parent.parent)}
    assert found == {(video.resolve(), 777, "me"): [7, 7], (video.resolve(), 744, "me"): [4, 4]}
    assert [a.frame for a in read_labels(path, first_frame=1)] == [776, 743]


def test_pictures_stand_in_for_a_video_that_is_absent_or_was_cropped(save, tmp_path):
    path = save(COLLECTED, HEADER + "labeled-data/run/img003.png,1,2\n")
    still = png(path.with_name("img003.png")).resolve()
    assert [(a.file, a.frame) for a in read_labels(path)] == [(still, None)]
    with pytest.warns(InputWarning, match="cropped"):
        assert read_labels(path, file=movie(tmp_path / "run.avi"))[0].file == still


def test_doubtful_predictions_are_flagged_or_dropped(save):
    save("run.mp4", "x")
    text = "scorer,n,n,n\nbodyparts,hip,hip,hip\ncoords,x,y,likelihood\n0,1,2,0.99\n1,3,4,0.2\n"
    path = save("runDLC_resnet50_shuffle1_100.csv", text)
    assert [(a.file.name, a.shapes[0].origin, a.flag) for a in read_labels(path)] == [
        ("run.mp4", "model", ""),
        ("run.mp4", "model", "low likelihood: hip"),
    ]
    assert [a.frame for a in read_labels(path, likelihood=0.5)] == [0]


def test_labels_are_written_with_their_frames_as_deeplabcut_reads_them(tmp_path):
    video = movie(tmp_path / "run.avi")
    write_labels([Annotation(video, [Shape("hip", "point", [1, 2])], 4)], tmp_path / COLLECTED)
    table = pd.read_csv(tmp_path / COLLECTED, header=[0, 1, 2], index_col=0)
    assert table["me", "hip", "y"].tolist() == [2]
    assert number_in(Media().picture(tmp_path / "project" / table.index[0]).pixels) == 4


@pytest.mark.parametrize(
    ("name", "frame", "instance", "part", "expected", "count"),
    [
        ("CollectedData_reaching", 5, 0, "Hand", [185.2517, 610.3623], 55 * 5 - 42),
        ("bat_predictions", 0, 0, "t3L", [375.6031, 344.9666], 81 * 16),
        ("dlc_testdata", 0, 0, "A", [0, 1], 8),
        ("dlc_testdata_v2", 0, 0, "A", [0, 1], 8),
        ("madlc_testdata", 0, 1, "A", [6, 7], 13),
        ("maudlc_testdata_v2", 1, 2, "D", [22, 23], 17),
    ],
)
def test_real_files(samples, name, frame, instance, part, expected, count):
    labels = {(a.frame, a.instance): a for a in read_labels(samples / f"deeplabcut/{name}.csv")}
    assert_allclose(first_point(labels[frame, instance], part), expected, atol=1e-4)
    assert np.sum([len(a.shapes) for a in labels.values()]) == count
