"""One drawn scene, saved in the ways that hospitals' recorders save video."""

from fractions import Fraction

import av
import cv2
import numpy as np

QUICK = {
    "libx264": {"preset": "superfast", "crf": "16", "bf": "2"},
    "libx265": {"preset": "ultrafast", "x265-params": "log-level=none:crf=16:pools=none:frame-threads=1"},
    "mpeg2video": {"qmax": "3", "bf": "2"},
    "mpeg4": {"qmax": "3", "bf": "2"},
}


def moving(time, size=(160, 90)):
    """Lit all over, with a bar whose place tells the time. No turn or mirror of it looks the same."""
    x, y = np.meshgrid(np.linspace(0, 1, 160), np.linspace(0, 1, 90))
    image = np.dstack([60 + 180 * x, 40 + 120 * y, np.full_like(x, 70)]).astype(np.uint8)
    left = round(time * 25) * 12 % 132
    image[30:80, left : left + 24] = (20, 240, 240)
    return cv2.resize(image, size)


def record(path, times, draw=moving, codec="libx264", rate=25, start=0, gop=12, options=None, muxing=None, **setup):
    """setup: the stream's pix_fmt, rotation, sample_aspect_ratio, colorspace and color_range, and seconds of sound."""
    with av.open(str(path), "w", options=muxing or {}) as container:
        stream = container.add_stream(codec, Fraction(rate), QUICK[codec] | {"g": str(gop)} | (options or {}))
        stream.height, stream.width, _ = draw(0).shape
        stream.pix_fmt = setup.pop("pix_fmt", "yuv420p")
        is_fixed = path.suffix.lower() == ".avi" or codec == "mpeg2video"
        base = stream.codec_context.time_base = 1 / Fraction(rate) if is_fixed else Fraction(1, 60000)
        if rotation := setup.pop("rotation", 0):
            stream.set_display_rotation(rotation)
        container.metadata.update(title="Jane Doe", comment="Jane Doe")
        sound, seconds = container.add_stream("mp2", 32000) if "sound" in setup else None, setup.pop("sound", 0)
        for name, value in setup.items():
            setattr(stream.codec_context, name, value)
        colour = {f"dst_{name}": setup[name] for name in ("colorspace", "color_range") if name in setup}
        for time in times:
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(draw(time))).reformat(
                format=stream.pix_fmt, **colour
            )
            frame.pts, frame.time_base = round((start + time) / base), base
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
        if sound:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 64000 * seconds), np.int16), "s16", "stereo")
            silence.sample_rate, silence.pts = 32000, 0
            container.mux(sound.encode(silence) + sound.encode())
    return path


def steady(seconds, rate=25):
    return [i / rate for i in range(round(seconds * rate))]


def bordered(draw, top, left):
    return lambda time: np.pad(draw(time), ((top, top), (left, left), (0, 0)))


def interlaced(draw, later):
    def woven(time):
        image = draw(time).copy()
        image[1::2] = draw(time + later)[1::2]
        return image

    return woven
