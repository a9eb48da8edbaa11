import numpy as np
import pytest
from PIL import Image

from graphkb.errors import InputError
from graphkb.ingest.media.images import ImageFolder
from graphkb.ingest.media.video import VideoFile

from support import write_video

SIZE = (64, 48)


def number(image):
    return round(image[30:, 30:].mean() / 4)


def sampled(source, fps=1):
    return [(picture.time, picture.duration, number(picture.image)) for picture in source.sample(fps, SIZE)]


@pytest.mark.parametrize(
    ("name", "codec", "start"),
    [
        ("a.mp4", "libx264", 0),
        ("a.MKV", "libx264", 0),
        ("a.ts", "libx264", 1.4),
        ("a.mov", "mpeg4", 0),
        ("a.avi", "mpeg4", 0),
        ("a.avi", "libx264", 0),
        ("caf\N{LATIN SMALL LETTER E WITH ACUTE}: 1.mpg", "mpeg2video", 0),
    ],
)
def test_one_frame_a_second_from_the_first(tmp_path, name, codec, start):
    video = VideoFile(write_video(tmp_path / name, [start + i / 25 for i in range(90)], codec))
    assert sampled(video) == [(0, 1, 0), (1, 1, 25), (2, 1, 50), (3, pytest.approx(0.6, abs=0.09), 15)]
    assert video.stopped_at is None
    assert [number(video.picture(time).image) for time in (2, 0, 1)] == [50, 0, 25]


def test_every_frame(tmp_path):
    video = VideoFile(write_video(tmp_path / "a.mp4", [i / 25 for i in range(30)]))
    expected = [(pytest.approx(i / 25), pytest.approx(0.04, abs=0.04 * (i == 29) + 1e-6), i) for i in range(30)]
    assert sampled(video, None) == expected == sampled(video, 50)


def test_a_variable_rate_is_sampled_by_time(tmp_path):
    times = [i / 20 for i in range(20)] + [1 + i / 10 for i in range(10)] + [2 + i / 25 for i in range(25)]
    assert [row[::2] for row in sampled(VideoFile(write_video(tmp_path / "a.mp4", times)))] == [
        (0, 0),
        (1, 20),
        (2, 30),
    ]


def test_a_dropout_is_not_covered(tmp_path):
    times = [i / 25 for i in range(25)] + [6 + i / 25 for i in range(26)]
    assert [row[:2] for row in sampled(VideoFile(write_video(tmp_path / "a.mkv", times)))[:2]] == [(0, 1), (6, 1)]


@pytest.mark.parametrize(("rotation", "corner"), [(90, (-4, 4)), (-90, (4, -4)), (180, (-4, -4))])
def test_rotation(tmp_path, rotation, corner):
    video = VideoFile(write_video(tmp_path / "a.mp4", [0, 0.04], rotation=rotation))
    for image in (next(video.sample(1, SIZE)).image, video.picture(0).image):
        assert image[corner].min() > 200 > image[4, 4].max()
    assert video.picture(0).image.shape[:2] == ((48, 64) if rotation == 180 else (64, 48))


def test_a_cut_file_keeps_what_decoded(tmp_path):
    path = write_video(tmp_path / "a.mkv", [i / 25 for i in range(500)], options={"g": "10"})
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    video = VideoFile(path)
    assert 5 < len(sampled(video)) < 15
    assert 5 < video.stopped_at < 15
    assert video.duration == pytest.approx(20, abs=0.1)


def test_files_that_are_not_videos(tmp_path):
    real = write_video(tmp_path / "real.ts", [0, 0.04])
    for content in (b"", b"not a video", f"ffconcat version 1.0\nfile {real.name}\n".encode()):
        (tmp_path / "bad.mp4").write_bytes(content)
        with pytest.raises(InputError, match=r"bad\.mp4"):
            VideoFile(tmp_path / "bad.mp4")


def write_images(folder, **levels):
    for name, level in levels.items():
        Image.fromarray(np.full((48, 64, 3), 4 * level, np.uint8)).save(folder / f"{name}.png")
    return folder


def test_an_image_is_at_its_number(tmp_path):
    write_images(tmp_path, **{"v1_9_hd": 9, "v1_10_hd": 10, "v1_10_hd (1)": 10, "v1_12_hd": 12, "._v1_3_hd": 0})
    assert sampled(ImageFolder(tmp_path)) == [(9, 1, 9), (10, 1, 10), (12, 1, 12)]
    assert sampled(ImageFolder(tmp_path, rate=4)) == [(2.25, 0.75, 9), (3, 1, 12)]


def test_unnumbered_images_must_be_stills(tmp_path):
    write_images(tmp_path, b=2, a=1)
    with pytest.raises(InputError, match="--stills"):
        ImageFolder(tmp_path)
    assert sampled(ImageFolder(tmp_path, stills=True)) == [(0, 1, 1), (1, 1, 2)]
