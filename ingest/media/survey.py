"""A first look at a video file: how long it is, where its clock restarts, and whether it is cut short."""

import logging
import re
from dataclasses import replace
from pathlib import Path

from graphkb.errors import MediaError
from graphkb.ingest.media import dicom
from graphkb.ingest.media.decoder import Piece, StreamDecoder, open_decoder
from graphkb.media_index import Stretch

log = logging.getLogger(__name__)
_STREAM_FORMATS = ("mpegts", "mpeg")  # they state no length, and files of them can be joined end to end
_RESTART = 0.5  # seconds by which a clock must go back
_HDR_TRANSFERS = (16, 18)  # FFmpeg's numbers for PQ and HLG
_TRANSPORT_PACKETS = (188, 192, 204)


def ends_early(end: float, duration: float) -> bool:
    return end < duration - max(1.0, 0.001 * duration)


def survey(path: Path) -> list[Stretch]:
    embedded = dicom.content_of(path)
    if isinstance(embedded, dicom.Frames):
        return _timed(path, [Stretch(duration=embedded.times[-1] + embedded.step, step=embedded.step)])
    with StreamDecoder(Piece(path, Stretch()), 0, embedded) as decoder:
        container, stream = decoder.container, decoder.stream
        name, tick = container.format.name, float(stream.time_base)
        whole = Stretch(step=1 / float(stream.average_rate or stream.guessed_rate or 25))
        if name == "avi" and stream.frames:
            return _timed(path, [whole], length=stream.frames * tick)
        if name.startswith("mov") and stream.frames and stream.duration:
            return _timed(path, [replace(whole, duration=((stream.start_time or 0) + stream.duration) * tick)])
        stretches = _scanned(decoder, whole)
    if embedded:
        stretches[-1] = replace(stretches[-1], is_cut=embedded.is_cut)
    elif name in _STREAM_FORMATS:
        stretches[-1] = replace(stretches[-1], is_cut=_ends_inside_a_packet(path, name))
    return _timed(path, stretches)


def _scanned(decoder: StreamDecoder, whole: Stretch) -> list[Stretch]:
    """Read every packet. Until `_timed`, a stretch's duration is the timestamp at which it ends."""
    container, video = decoder.container, decoder.stream
    name, ticks = container.format.name, [float(stream.time_base or 0) for stream in container.streams]
    stretches, first_byte, position = [], 0, 0
    end = last_of_any = clock = 0.0
    for packet in decoder.packets():
        tick, is_video = ticks[packet.stream_index], packet.stream_index == video.index
        step = packet.duration * tick if packet.duration else whole.step
        if packet.pts is None:
            end += step * is_video
            continue
        time = packet.pts * tick
        last_of_any = max(last_of_any, time + step)
        if is_video:
            position = packet.pos or position
            previous, clock = clock, time if packet.dts is None else packet.dts * tick
            if name in _STREAM_FORMATS and clock < previous - _RESTART and end and position > first_byte:
                stretches.append(replace(whole, format=name, first_byte=first_byte, end_byte=position, duration=end))
                first_byte, end = position, time
            end = max(end, time + step)
    # The stated length is that of the longest stream, which may be the sound.
    stated = 0.0 if name in _STREAM_FORMATS else (container.duration or 0) / 1e6
    end = stated if ends_early(max(last_of_any, end), stated) else end
    return [*stretches, replace(whole, format=name if stretches else None, first_byte=first_byte, duration=end)]


def _timed(path: Path, stretches: list[Stretch], length: float | None = None) -> list[Stretch]:
    """Each stretch that has a frame, timed from the first."""
    timed = []
    for stretch in stretches:
        with open_decoder(Piece(path, stretch), threads=1) as decoder:
            if first := next(decoder.frames(), None):
                duration = max(length or stretch.duration - first.time, 0.0)
                timed.append(replace(stretch, origin=first.time, duration=round(duration, 6)))
                if len(timed) == 1 and first.frame.color_trc in _HDR_TRANSFERS:
                    log.warning("%s is HDR, which the models were not trained on. Expect them to miss more.", path.name)
    if not timed:
        raise MediaError(path.name, "The file has no frame that can be decoded.")
    return timed


def _ends_inside_a_packet(path: Path, name: str) -> bool:
    size = path.stat().st_size
    with path.open("rb") as file:
        file.seek(max(0, size - 2**16))
        tail = file.read()
    if name == "mpegts":  # a packet opens with G, after a 4-byte time code in M2TS
        starts = ((len(tail) - length + 4 * (length == 192), length) for length in _TRANSPORT_PACKETS)
        return not any(set(tail[start::-length][:3]) == set(b"G") for start, length in starts)
    headers = list(re.finditer(rb"\x00\x00\x01[\xbd-\xef](..)", tail, re.DOTALL))
    return bool(headers) and headers[-1].end() + int.from_bytes(headers[-1][1]) > len(tail)
