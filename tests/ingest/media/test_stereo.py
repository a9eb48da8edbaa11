import cv2
import numpy as np
import pytest
from PIL import Image
from recorders import bordered, moving, record, steady

from graphkb.ingest.media import stereo
from graphkb.ingest.media.images import ImageFolder
from graphkb.ingest.media.pixels import WHOLE
from graphkb.ingest.media.stereo import LEFT, TOP
from graphkb.ingest.media.video import VideoFile


def tissue(time):
    return cv2.resize(np.random.default_rng(int(time)).integers(40, 255, (27, 48, 3), np.uint8), (320, 180))


def other_eye(image):
    """Parallax of 1% to 7% of the width, and less light."""
    height, width, _ = image.shape
    x, y = np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32))
    shift = width * (0.04 + 0.03 * np.sin(3 * x / width + 4 * y / height))
    return (0.9 * cv2.remap(image, x + shift, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)).astype(np.uint8)


def packed(image, eye, is_half=False):
    both = np.concatenate([image, other_eye(image)], axis=int(eye == LEFT))
    return cv2.resize(both, image.shape[1::-1], interpolation=cv2.INTER_AREA) if is_half else both


@pytest.mark.parametrize("is_half", [False, True])
@pytest.mark.parametrize("eye", [LEFT, TOP])
def test_one_eye_is_analysed(tmp_path, eye, is_half):
    video = VideoFile(record(tmp_path / "a.mp4", steady(0.2), lambda time: packed(tissue(time), eye, is_half)))
    assert video.window() == eye
    assert np.abs(next(video.sample(1, (320, 180), eye)).image.astype(int) - tissue(0)).mean() < 12
    Image.fromarray(packed(tissue(0), eye, is_half)).save(tmp_path / "0.png")
    assert ImageFolder(tmp_path).window() == eye
    assert np.abs(next(ImageFolder(tmp_path).sample(1, (320, 180), eye)).image.astype(int) - tissue(0)).mean() < 12


def test_borders_inside_an_eye(tmp_path):
    def draw(time):
        return np.hstack([bordered(eye, 0, 80)(time) for eye in (tissue, lambda time: other_eye(tissue(time)))])

    assert VideoFile(record(tmp_path / "a.mp4", steady(0.2), draw)).window() == pytest.approx(
        (1 / 12, 0, 5 / 12, 1), abs=0.01
    )


def test_the_stream_may_state_it(tmp_path):
    for packing, eye in ((3, LEFT), (4, TOP)):
        path = record(tmp_path / "a.mp4", steady(0.2), options={"x264-params": f"frame-packing={packing}"})
        assert VideoFile(path).window() == eye


def test_ordinary_pictures_are_never_halved():
    wide, x = np.hstack([tissue(0), tissue(1)]), np.arange(320)
    mirrored = np.hstack([tissue(0), tissue(0)[:, ::-1]])
    bars = np.broadcast_to((x // 40 * 30).astype(np.uint8)[None, :, None], (180, 320, 3))
    for image in (tissue(0), wide, mirrored, bars, np.tile(tissue(0), (2, 2, 1)), 0 * wide, *map(moving, steady(0.5))):
        assert stereo.seen_eye([np.ascontiguousarray(image)]) == WHOLE
    assert stereo.seen_eye([packed(tissue(0), LEFT), wide, wide]) == WHOLE
    assert stereo.seen_eye([wide, 0 * wide, packed(tissue(0), LEFT), packed(tissue(1), LEFT)]) == LEFT


def test_real_pictures(data):
    for path in sorted((data / "clips").glob("VID*.mp4")):
        video = VideoFile(path)
        image = video.picture(0).image
        video.close()
        assert stereo.seen_eye([image]) == WHOLE
        assert all(stereo.seen_eye([packed(image, eye, half)]) == eye for eye in (LEFT, TOP) for half in (False, True))
