import pytest
from formats.made import first_point, movie
from numpy.testing import assert_allclose

from ossa import InputError, read_labels

OLD = "pt1_cam1_X,pt1_cam1_Y,pt1_cam2_X,pt1_cam2_Y\nNaN,NaN,NaN,NaN\n1,1,5,7\n"
SPARSE = "DLTdv sparse data file\n2\t4\t4\n2\t1\t1\n2\t2\t1\n2\t3\t5\n2\t4\t7\n"


def read(path, **options):
    return [(a.frame, a.view, a.shapes[0].points[0].tolist()) for a in read_labels(path, **options)]


@pytest.mark.parametrize(("name", "text"), [("renamed.csv", OLD), ("a_xypts.tsv", SPARSE)])
def test_which_way_y_runs_is_never_guessed(save, tmp_path, name, text):
    path, videos = save(name, text), dict.fromkeys(("cam1", "cam2"), movie(tmp_path / "a.avi"))
    with pytest.raises(InputError, match="does not say which way y runs"):
        read(path, **videos)
    assert read(path, y="down", **videos) == [(1, "cam1", [0, 0]), (1, "cam2", [4, 6])]
    assert read(path, y="up", **videos) == [(1, "cam1", [0, 47]), (1, "cam2", [4, 41])]


def test_the_newest_header_says_it(save):
    assert read(save("a.csv", "hip_cam1_U,hip_cam1_V\n1,3\n")) == [(0, "cam1", [0, 2])]


def test_offsets_between_cameras_need_a_decision(save):
    path = save("a_xypts.csv", OLD)
    save("a_offsets.csv", "cam1_offset,cam2_offset\n0,0\n0,0\n")
    assert len(read(path, y="down")) == 2
    save("a_offsets.csv", "cam1_offset,cam2_offset\n0,NaN\n0,3\n")
    with pytest.raises(InputError, match="offsets=apply"):
        read(path, y="down")
    assert [frame for frame, _, _ in read(path, y="down", offsets="apply")] == [1, 4]
    assert [frame for frame, _, _ in read(path, y="down", offsets="ignore")] == [1, 1]


def test_a_real_file_from_argus(samples):
    labels = read_labels(samples / "dltdv/b10-t1-points.csv-xypts.csv", y="down", first=0, offsets="ignore")
    assert [sum(a.view == view for a in labels) for view in ("cam1", "cam2")] == [269, 258]
    assert labels[0].frame == 3195
    assert_allclose(first_point(labels[0], "Track 1"), [947.8083, 616.8116], atol=1e-4)
