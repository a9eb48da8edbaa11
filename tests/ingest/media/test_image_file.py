import cv2
import numpy as np
import pytest
from PIL import Image
from recorders import moving

from graphkb.errors import MediaError
from graphkb.ingest.media.files import identify
from graphkb.ingest.media.images import ImageFolder
from graphkb.media_index import MediaIndex

COLOUR = moving(0)
GREY = COLOUR[..., 0]


def deep(values, bits):
    return np.rint(values * ((2**bits - 1) / 255)).astype(np.uint16)


def assert_reads_as(path, expected, time=0, within=1):
    image = ImageFolder(path).picture(time).image
    assert np.abs(image.astype(int) - np.atleast_3d(expected)).mean() < within


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("bits", [8, 10, 12, 16])
@pytest.mark.parametrize("values", [GREY, COLOUR], ids=["grey", "colour"])
def test_deep_images_are_as_their_8_bit_copies(tmp_path, suffix, bits, values):
    stored = values if values is GREY else values[..., ::-1]
    cv2.imwrite(str(tmp_path / f"0.{suffix}"), deep(stored, bits))
    cv2.imwrite(str(tmp_path / f"1.{suffix}"), deep(stored // 32, bits))
    assert_reads_as(tmp_path, values)
    assert_reads_as(tmp_path, values // 32, time=1)


def test_other_colour_models(tmp_path):
    for white in (1, 255):
        Image.fromarray((GREY * (white / 255)).astype(np.float32)).save(tmp_path / "float.tif")
        assert_reads_as(tmp_path / "float.tif", GREY)
    for mode, name in (("P", "a.png"), ("CMYK", "a.jpg"), ("CMYK", "a.tif"), ("RGBA", "a.webp"), ("RGB", "a.bmp")):
        Image.fromarray(COLOUR).convert(mode, palette=Image.Palette.ADAPTIVE).save(tmp_path / name)
        assert_reads_as(tmp_path / name, COLOUR, within=4)
    shown = GREY[..., None] > 100
    Image.fromarray(np.dstack([COLOUR, 255 * shown]).astype(np.uint8)).save(tmp_path / "alpha.png")
    assert_reads_as(tmp_path / "alpha.png", COLOUR * shown)


@pytest.mark.parametrize("name", ["0.jpg", "0.png", "0.tif", "0.webp"])
def test_a_turned_image_has_the_size_of_its_picture(tmp_path, name):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(COLOUR).save(tmp_path / name, exif=exif)
    folder = ImageFolder(tmp_path)
    assert folder.sizer()(0) == folder.picture(0).image.shape[1::-1] == (90, 160)


def test_a_bad_image_is_named_whoever_has_replaced_pillows_open(tmp_path, monkeypatch):
    Image.fromarray(COLOUR).save(tmp_path / "0.png")
    monkeypatch.setattr(Image, "open", lambda *_, **__: __import__("no_such_plugin"))
    assert_reads_as(tmp_path, COLOUR)
    whole = (tmp_path / "0.png").read_bytes()
    for content in (b"", b"text", whole[:20], whole[:200]):
        (tmp_path / "0.png").write_bytes(content)
        with pytest.raises(MediaError, match="not a readable image"):
            ImageFolder(tmp_path).picture(0)


@pytest.mark.parametrize(("number", "times"), [(999999999, [1, 999999999]), (20240101120000, [0, 1])])
def test_only_stills_may_have_huge_numbers(tmp_path, number, times):
    for name in (1, number):
        Image.fromarray(COLOUR).save(tmp_path / f"{name}.png")
    with pytest.raises(MediaError, match=f"{number}.png.*48:00:00.*--stills"):
        identify(MediaIndex(tmp_path), tmp_path)
    assert identify(MediaIndex(tmp_path), tmp_path, stills=True)
    assert ImageFolder(tmp_path, stills=True).times == times
