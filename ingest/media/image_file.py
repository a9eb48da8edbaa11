"""One image file as upright 8-bit RGB, whatever its depth and colour model."""

import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageFile, ImageOps

from graphkb.ingest.media.pixels import Size, to_8_bits

_MOST_PIXELS = 180_000_000
_WHITES = (1.0, *(2**bits - 1 for bits in (8, 10, 12, 14, 16, 31)))
_SIDEWAYS = (5, 6, 7, 8)  # EXIF orientations


def read(path: Path, lightest_known: Callable[[], float]) -> Image.Image:
    """No file says how many of its 16 bits are used, so the lightest value in it or in its fellows tells."""
    with _opened(path) as image:
        if (values := _deep_values(image, path)) is not None:
            peak = max(float(values.max()), lightest_known())
            if values.dtype.kind == "f":
                white = next((white for white in _WHITES if peak < 1.5 * white), peak)  # filters overshoot
            else:
                white = next((white for white in _WHITES[1:] if peak <= white), peak)
            return Image.fromarray(to_8_bits(values, white)).convert("RGB")
        upright = ImageOps.exif_transpose(image)
        if not upright.has_transparency_data:
            return upright.convert("RGB")
        clear = upright.convert("RGBA")
        is_unused = not clear.getbbox()  # some recorders leave alpha at 0 all over
        return (clear if is_unused else Image.alpha_composite(Image.new("RGBA", clear.size, "black"), clear)).convert(
            "RGB"
        )


def lightest(path: Path) -> float:
    with _opened(path) as image:
        values = _deep_values(image, path)
        return 0.0 if values is None else float(values.max())


def size(path: Path) -> Size:
    with _opened(path) as image:
        is_turned = image.format != "TIFF" and image.getexif().get(ExifTags.Base.Orientation) in _SIDEWAYS
        return image.size[::-1] if is_turned else image.size  # Pillow gives a TIFF's size upright


def _deep_values(image: ImageFile.ImageFile, path: Path) -> np.ndarray | None:
    """Its values, if they have more than 8 bits."""
    if image.mode[0] in "IF":
        return np.nan_to_num(np.asarray(ImageOps.exif_transpose(image)), posinf=0)
    if image.format not in ("PNG", "TIFF") or ";16" not in str(image.tile[0][3]):
        return None
    import cv2  # Pillow keeps only the upper 8 bits of deep colour

    values = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR)
    if values is None:
        raise OSError("The image is damaged.")
    return values[..., ::-1]  # OpenCV 4.11 garbles a deep TIFF if asked for RGB


@contextmanager
def _opened(path: Path) -> Iterator[ImageFile.ImageFile]:
    """Any fault is an OSError. This avoids Image.open, which ultralytics replaces with one that installs packages."""
    Image.init()
    with path.open("rb") as file:
        head = file.read(16)
        file.seek(0)
        readers = (reader for reader, accepts in Image.OPEN.values() if accepts and accepts(head))
        try:
            with next(readers)(file, "") as image:
                if image.width * image.height > _MOST_PIXELS:
                    raise OSError("The image is too large.")
                yield image
        except (StopIteration, SyntaxError, ValueError, struct.error, Image.DecompressionBombError) as error:
            raise OSError("The file is damaged, or is not an image.") from error
