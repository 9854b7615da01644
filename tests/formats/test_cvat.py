import pytest
from formats.made import first_point

from ossa import InputWarning, read_labels


def test_skeletons_groups_and_frames_of_a_video_exported_as_images(save):
    text = """<annotations><meta><source>run.mp4</source></meta><image id="0" name="frame_000012">
      <skeleton label="leg" group_id="7"><points label="hip" points="1,2"/>
      <points label="toe" points="0,0" outside="1"/>
      </skeleton><points label="hip" group_id="3" points="5,6"/></image></annotations>"""
    labels = read_labels(save("a.xml", text))
    assert [(a.file.name, a.frame, first_point(a, "hip")) for a in labels] == [
        ("run.mp4", 12, [4.5, 5.5]),
        ("run.mp4", 12, [0.5, 1.5]),
    ]
    assert labels.names == ("hip",)


def test_interpolated_frames_are_not_labels_and_each_track_keeps_its_object(save):
    def track(*frames):
        shapes = (f'<points frame="{frame}" keyframe="{key}" points="1,2"/>' for frame, key in frames)
        return f'<track label="hip">{"".join(shapes)}</track>'

    text = f"<annotations>{track((0, 1), (1, 0), (2, 1))}{track((2, 1), (3, 1))}</annotations>"
    with pytest.warns(InputWarning, match="interpolated"):
        assert [(a.frame, a.instance) for a in read_labels(save("a.xml", text))] == [(0, 0), (2, 0), (2, 1), (3, 1)]


def test_real_files(samples):
    first, second = read_labels(samples / "cvat/train.xml")
    assert [(s.kind, len(s.points)) for s in first.shapes] == [("open", 4)]
    assert ([s.kind for s in second.shapes], first_point(second, "polygon")) == (["closed", *["point"] * 3], [0.5, 1.5])
    video = read_labels(samples / "cvat/video_annotations.xml")
    assert [(a.frame, [s.kind for s in a.shapes]) for a in video] == [(10, ["point"] * 3), (13, ["open"])]
    assert first_point(video[0], "klhg_1") == [21.45, 7.5]
