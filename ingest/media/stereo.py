"""Finding one eye of a stereo recording, whose two views lie side by side or one above the other."""

import struct
from collections import Counter
from collections.abc import Iterable

import av
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from graphkb.ingest.media.pixels import WHOLE
from graphkb.scene import Box

LEFT: Box = (0.0, 0.0, 0.5, 1.0)
TOP: Box = (0.0, 0.0, 1.0, 0.5)
_STATED = {1: LEFT, 2: TOP}  # by FFmpeg's AVStereo3DType
_ROWS, _COLUMNS, _BLOCK = 4, 6, 16  # an eye is compared in blocks of this many pixels, each with its own parallax
_PARALLAX = 14  # pixels, so 15% of an eye's width
_GRAIN = 2  # pixels across which detail is measured
_PLAIN = 0.5  # grey levels of detail, below which a picture tells nothing
_ALIKE = 0.55  # halves of real ordinary pictures reach 0.3, and two eyes 0.7
_FEWEST_ALIKE = 6  # blocks; a corner or two can match by chance
_LEAD = 3  # votes by which stereo must lead for the rest to go unread


def stated_eye(frame: av.VideoFrame) -> Box | None:
    """FFmpeg puts on each frame what the container or the stream says about its packing."""
    packing = frame.side_data.get("STEREO3D")
    return None if packing is None or frame.rotation else _STATED.get(struct.unpack_from("i", bytes(packing))[0])


def seen_eye(images: Iterable[np.ndarray]) -> Box:
    """By a vote, since a title or smoke can mislead in one picture. It reads no more images than it needs."""
    votes: Counter[Box] = Counter()
    for eye in filter(None, map(_eye_in, images)):
        votes[eye] += 1
        if 2 * votes[eye] - votes.total() >= (2 if eye == WHOLE else _LEAD):
            break
    return next((eye for eye in (LEFT, TOP) if 2 * votes[eye] > votes.total()), WHOLE)


def view(image: np.ndarray, eye: Box) -> np.ndarray:
    """What the eye sees, stretched again if it was squeezed to half its size."""
    height, width, _ = image.shape
    if eye == LEFT:
        return image[:, : width // 2].repeat(2 if width < 2 * height else 1, axis=1)
    if eye == TOP:
        return image[: height // 2].repeat(2 if width > 1.2 * height else 1, axis=0)
    return image


def _eye_in(image: np.ndarray) -> Box | None:
    grey = Image.fromarray(image).convert("L")
    width, height = _COLUMNS * _BLOCK + _GRAIN, _ROWS * _BLOCK + _GRAIN
    beside = np.hsplit(np.asarray(grey.resize((2 * width, height), Image.Resampling.BILINEAR), np.float32), 2)
    stacked = np.vsplit(np.asarray(grey.resize((width, 2 * height), Image.Resampling.BILINEAR), np.float32), 2)
    pairs = {LEFT: list(map(_detail, beside)), TOP: list(map(_detail, stacked))}
    if np.std(pairs[LEFT]) < _PLAIN:
        return None
    eyes = [eye for eye, pair in pairs.items() if _likeness(*pair) > _ALIKE]
    return eyes[0] if len(eyes) == 1 else WHOLE  # a pattern repeats both ways


def _detail(grey: np.ndarray) -> np.ndarray:
    """What changes both across and down. Borders, bars and gradients match in the halves of any picture."""
    across = grey[:, _GRAIN:] - grey[:, :-_GRAIN]
    return across[_GRAIN:] - across[:-_GRAIN]


def _likeness(first: np.ndarray, second: np.ndarray) -> float:
    """The correlation of each block at its best sideways shift, averaged by how much detail the block has."""
    blocks = first.reshape(_ROWS, _BLOCK, _COLUMNS, _BLOCK)
    padded = np.pad(second, ((0, 0), (_PARALLAX, _PARALLAX)))
    shifted = sliding_window_view(padded, first.shape[1], axis=1).reshape(_ROWS, _BLOCK, -1, _COLUMNS, _BLOCK)
    own = np.sqrt(np.einsum("rycx,rycx->rc", blocks, blocks))
    other = np.sqrt(np.einsum("ryscx,ryscx->src", shifted, shifted))
    best = (np.einsum("rycx,ryscx->src", blocks, shifted) / (own * other + 1)).max(axis=0)
    weights = own + other[_PARALLAX]
    is_spread = np.count_nonzero((best > _ALIKE) & (own > _PLAIN * _BLOCK)) >= _FEWEST_ALIKE
    return float((best * weights).sum() / weights.sum()) if is_spread else 0.0
