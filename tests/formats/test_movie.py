import pickle
import struct

import av
import numpy as np
import pytest
from formats.made import movie, number_in, numbered_frame

import ossa
from ossa import Annotation, InputError, Shape
from ossa.formats.media import Media

COUNT = 40
UNEVEN = np.cumsum(np.random.default_rng(0).integers(1, 6, COUNT))
REORDERED = {"g": "12", "bf": "2", "sc_threshold": "0"}
OPEN_GOP = {"x264-params": "open-gop=1:keyint=12:bframes=3:b-adapt=0:scenecut=0"}
MOVIES = {
    "mjpeg.avi": {},
    "raw.avi": {"codec": "rawvideo"},
    "lossless.avi": {"codec": "ffv1"},
    "dropped frames.avi": {"times": UNEVEN},
    "mpeg4.avi": {"codec": "mpeg4", "options": {"g": "12"}},
    "reordered.avi": {"codec": "libx264", "options": REORDERED},
    "variable rate.mp4": {"codec": "libx264", "times": UNEVEN, "options": REORDERED},
    "open groups.mov": {"codec": "libx264", "options": OPEN_GOP},
    "fragments.mp4": {"codec": "libx264", "options": REORDERED, "container": {"movflags": "frag_keyframe+empty_moov"}},
    "no count.mkv": {"codec": "libx264", "options": OPEN_GOP},
    "camcorder.mts": {"codec": "libx264", "options": REORDERED},
}


@pytest.mark.parametrize("name", MOVIES)
def test_any_way_of_asking_gives_the_frame_of_that_number(tmp_path, name):
    video = pickle.loads(pickle.dumps(Media().video(movie(tmp_path / name, COUNT, **MOVIES[name]))))
    assert (len(video), video.size) == (COUNT, (64, 48))
    assert [number_in(frame) for frame in video.frames()] == [*range(COUNT)]
    assert [number_in(frame) for frame in video.frames(7, 38, 5)] == [*range(7, 38, 5)]
    shuffled = [*np.random.default_rng(1).permutation(COUNT), 3, 3]
    assert [number_in(frame) for frame in video.at(shuffled)] == shuffled
    assert [number_in(video.frame(number)) for number in (39, 23, 11, 12)] == [39, 23, 11, 12]


def test_frames_that_an_editor_trimmed_away_are_not_counted(tmp_path):
    video = Media().video(movie(tmp_path / "a.mp4", 20, "mpeg4", times=np.arange(20) - 5, options={"g": "12"}))
    assert [number_in(frame) for frame in video.frames()] == [*range(5, 20)]
    assert number_in(video.frame(9)) == 14


@pytest.mark.parametrize(
    ("name", "options"), [("a.avi", {}), ("a.mp4", {"codec": "mjpeg", "container": {"movflags": "faststart"}})]
)
def test_a_video_cut_short_gives_its_good_frames_and_then_both_counts(tmp_path, name, options):
    path = movie(tmp_path / name, COUNT, **options)
    with av.open(str(path)) as file:
        end = [packet.pos for packet in file.demux()][25] + 30
    path.write_bytes(path.read_bytes()[:end])
    seen = []
    with pytest.raises(InputError, match="ends after 25 frames, but its header says 40"):
        seen.extend(map(number_in, Media().video(path).frames()))
    assert seen == [*range(25)]


def test_a_cut_among_reordered_frames_gives_none_under_a_wrong_number(tmp_path):
    path = movie(tmp_path / "a.mp4", COUNT, "libx264", options=OPEN_GOP, container={"movflags": "faststart"})
    with av.open(str(path)) as file:
        end = [packet.pos for packet in file.demux()][18]
    path.write_bytes(path.read_bytes()[:end])
    seen = []
    with pytest.raises(InputError, match="its header says 40"):
        seen.extend(map(number_in, Media().video(path).frames()))
    assert seen == [*range(max(len(seen), 12))]


@pytest.mark.parametrize("before", [0, 8], ids=["its picture", "its chunk header too"])
def test_a_lost_frame_does_not_renumber_the_rest(tmp_path, before):
    path = movie(tmp_path / "a.avi", 10)
    with av.open(str(path)) as file:
        start, size = [(packet.pos, packet.size) for packet in file.demux()][4]
    data = path.read_bytes()
    path.write_bytes(data[: start - before] + bytes(before + size) + data[start + size :])
    assert number_in(Media().video(path).frame(7)) == 7
    with pytest.raises(InputError, match="frame 4 of 10 cannot be decoded"):
        list(Media().video(path).frames())


def test_a_phone_video_is_turned_upright(tmp_path):
    path = movie(tmp_path / "a.mp4", 3)
    data = bytearray(path.read_bytes())
    struct.pack_into(">5i", data, data.index(b"tkhd") + 44, 0, 1 << 16, 0, -1 << 16, 0)  # a quarter turn clockwise
    path.write_bytes(data)
    video = Media().video(path)
    assert video.size == (48, 64)
    assert np.abs(video.frame(2) - np.rot90(numbered_frame(2), -1).astype(int)).mean() < 5


def test_oblong_pixels_are_measured_as_they_are_shown(tmp_path):
    corner = [Shape(name, "point", xy) for name, xy in {"a": (10, 20), "b": (0, 0), "c": (10, 0)}.items()]
    labels = Annotation(movie(tmp_path / "a.mp4", codec="mpeg4", wideness=2), corner, 0)
    table = ossa.measure(labels, spec={"angle": {"corner": {"between": ["a", "b", "c"]}}}).table
    assert table["value"].tolist() == pytest.approx([45])


def test_a_playlist_is_not_followed(tmp_path, save):
    movie(tmp_path / "other.avi")
    with pytest.raises(InputError, match="cannot be read as video"):
        Media().video(save("list.avi", "ffconcat version 1.0\nfile other.avi\n"))


def test_real_h264(samples):
    video = Media().video(samples / "mp4/small_robot_3_frame.mp4")
    assert (len(list(video.frames())), video.size, video.header.rate) == (3, (560, 320), 10)
