"""The synthetic operation as a video file."""

from pathlib import Path

import av

from graphkb.models import synthetic

_RATE = 10


def write_synthetic(path: Path) -> None:
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", _RATE, {"preset": "veryfast", "crf": "20", "g": str(_RATE)})
        assert isinstance(stream, av.VideoStream)
        stream.width, stream.height, stream.pix_fmt = synthetic.WIDTH, synthetic.HEIGHT, "yuv420p"
        stream.thread_count = 1  # the same bytes on any machine, so a second demo is known as the same file
        for index in range(round(synthetic.DURATION * _RATE)):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(synthetic.draw(index / _RATE).image)))
        container.mux(stream.encode())
