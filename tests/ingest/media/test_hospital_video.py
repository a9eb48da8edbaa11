import io
import itertools
import json
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from functools import partial

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from recorders import bordered, interlaced, moving, record, steady

from graphkb.errors import InputError, MediaError
from graphkb.ingest import pipeline
from graphkb.ingest.media import pixels
from graphkb.ingest.media.read_ahead import read_ahead
from graphkb.ingest.media.video import VideoFile
from graphkb.models import synthetic
from graphkb.models.devices import choose_device

SIZE = (160, 90)
# With full vertical colour, so that the two fields do not share any.
FIELDS = {
    "pix_fmt": "yuv422p",
    "options": {"flags": "+ildct+ilme"},
    "draw": interlaced(partial(moving, size=(320, 180)), 0.04),
}
VARIABLE = [*steady(1, 20), *(1 + t for t in steady(1, 10)), *(2 + t for t in steady(8, 30))]
FORMS = {
    "h264.mp4": {},
    "h264.AVI": {},
    "h264.mpg": {},
    "open-gop.mov": {"options": {"x264-params": "open-gop=1"}},
    "one-keyframe.ts": {"gop": 999},
    "hevc.mkv": {"codec": "libx265"},
    "hevc.ts": {"codec": "libx265", "gop": 60, "start": 1.4},
    "mpeg2.mpg": {"codec": "mpeg2video"},
    "mpeg2.ts": {"codec": "mpeg2video", "start": 40000},
    "mpeg2.m2ts": {"codec": "mpeg2video"},
    "mpeg2.avi": {"codec": "mpeg2video"},
    "mpeg4.avi": {"codec": "mpeg4"},
    "mpeg4.MOV": {"codec": "mpeg4"},
    "late.mp4": {"start": 7},
    "late.mkv": {"start": 7},
    "longer sound.mkv": {"sound": 14},
    "unclosed.mkv": {"muxing": {"live": "1"}},
    "fragmented.mp4": {"muxing": {"movflags": "frag_keyframe+empty_moov"}},
    "variable.mp4": {"times": VARIABLE},
    "sideways.mp4": {"rotation": -90, "draw": lambda time: np.rot90(moving(time))},
    "interlaced.ts": FIELDS,
    "interlaced.mpg": FIELDS | {"codec": "mpeg2video"},
    "anamorphic.mp4": {"draw": partial(moving, size=(120, 96)), "sample_aspect_ratio": Fraction(64, 45)},
    "10-bit.mkv": {"codec": "libx265", "pix_fmt": "yuv420p10le"},
    "bt709 full range.mp4": {"colorspace": 1, "color_range": 2},
    "4x3.mp4": {"draw": partial(moving, size=(160, 120))},
    "pillarbox.mp4": {"draw": bordered(partial(moving, size=(240, 180)), 0, 40), "framed": True},
    "letterbox.mp4": {"draw": bordered(partial(moving, size=(320, 180)), 30, 0), "framed": True},
    "borders.mp4": {"draw": bordered(partial(moving, size=(320, 180)), 90, 160), "framed": True},
}


def assert_shows(image, time):
    difference = np.abs(image.astype(int) - moving(time, image.shape[1::-1]))
    assert difference.mean() < 5 and np.median(difference) < 3, f"not the picture at {time} s"


def assert_same(pictures, others):
    for picture, other in zip(pictures, others, strict=True):
        assert picture[:2] == other[:2] and np.array_equal(picture.image, other.image)


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_clean_pictures_by_any_route(tmp_path, name):
    form = {"times": steady(10)} | FORMS[name]
    is_framed = form.pop("framed", False)
    video = VideoFile(record(tmp_path / name, **form))
    window = video.window()
    assert (window != pixels.WHOLE) == is_framed
    pictures = list(video.sample(1, SIZE, window))
    assert [picture.time for picture in pictures] == list(range(10))
    assert video.stopped_at is None and video.duration == pytest.approx(10, abs=0.1)
    for picture in pictures:
        assert_shows(picture.image, picture.time)
    for fps in (None, 0.7):
        assert_same(video.sample(fps, SIZE, window), video.sample(fps, SIZE, window, readers=3))
    for time in () if is_framed else (9, 0, 6, 6, 7, 3):
        image = video.picture(time).image
        assert_shows(image, time)
        assert image.shape[1] / image.shape[0] == pytest.approx(4 / 3 if "4x3" in name else 16 / 9, abs=0.01)


def test_4k(tmp_path):
    draw = partial(moving, size=(3840, 2160))
    video = VideoFile(record(tmp_path / "a.mp4", [0, 1], draw, rate=1, options={"preset": "ultrafast"}))
    assert_shows(list(video.sample(1, SIZE))[1].image, 1)
    assert video.picture(0, width=320).image.shape == (180, 320, 3)


def test_repeated_first_timestamps_shift_nothing(tmp_path):
    rate = Fraction(60000, 1001)
    source = record(tmp_path / "source.mkv", steady(3, float(rate)), rate=rate, options={"bf": "0"})
    with av.open(str(source)) as clean, av.open(str(tmp_path / "a.mkv"), "w") as repeating:
        stream = repeating.add_stream_from_template(clean.streams.video[0])
        for i, packet in enumerate(packet for packet in clean.demux() if packet.size):
            packet.pts = packet.dts = packet.pts * (i > 3)
            packet.stream = stream
            repeating.mux(packet)
    video = VideoFile(tmp_path / "a.mkv")
    pictures = list(video.sample(1, SIZE))
    assert_same(pictures, VideoFile(source).sample(1, SIZE))
    assert np.array_equal(video.picture(2).image, pictures[2].image)


def recorded_in_parts(folder, suffix, codec, frames):
    options = {"bf": "0"} if suffix == ".mpg" else {}  # else FFmpeg guesses the last time, and can be a frame out
    edges = itertools.pairwise([0, *itertools.accumulate(frames)])
    return [
        record(
            folder / f"part{i}{suffix}",
            steady((b - a) / 25),
            lambda time, a=a: moving(time + a / 25),
            codec,
            options=options,
        )
        for i, (a, b) in enumerate(edges, 9)
    ]


@settings(max_examples=8)
@given(
    st.lists(st.integers(20, 70), min_size=2, max_size=3),
    st.sampled_from([(".mp4", "libx264"), (".ts", "libx264"), (".mpg", "mpeg2video"), (".avi", "mpeg4")]),
    st.sampled_from([1, 5, None]),
    st.sampled_from([1, 2]),
)
def test_an_operation_split_anywhere_is_sampled_as_one(tmp_path_factory, frames, form, fps, readers):
    folder = tmp_path_factory.mktemp("parts")
    parts = recorded_in_parts(folder, *form, frames)
    videos = [VideoFile(*parts)]
    if form[0] in (".ts", ".mpg"):  # files of these are also joined end to end, and their clock restarts
        (joined := folder / f"joined{form[0]}").write_bytes(b"".join(part.read_bytes() for part in parts))
        videos.append(VideoFile(joined))
    for video in videos:
        pictures = list(video.sample(fps, SIZE, readers=readers))
        assert [p.time for p in pictures] == pytest.approx([i / 25 for i in range(0, sum(frames), 25 // (fps or 25))])
        assert sum(picture.duration for picture in pictures) == pytest.approx(sum(frames) / 25)
        assert video.stopped_at is None
        for picture in pictures[::-3]:
            assert_shows(picture.image, picture.time)
            assert_shows(video.picture(picture.time).image, picture.time)


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("a.mp4", {"muxing": {"movflags": "faststart"}}),
        ("a.mkv", {"sound": 1}),
        ("a.ts", {"codec": "libx265"}),
        ("a.mpg", {"codec": "mpeg2video"}),
        ("a.avi", {"codec": "mpeg4"}),
    ],
)
def test_a_truncated_file_keeps_what_decoded(tmp_path, name, form):
    path = record(tmp_path / name, steady(12), **form)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3 + 7])
    video, parallel = VideoFile(path), VideoFile(path)
    pictures = list(video.sample(1, SIZE))
    assert 5 < video.stopped_at < 9
    assert pictures[-1].time + pictures[-1].duration == pytest.approx(video.stopped_at, abs=0.05)
    assert_shows(pictures[-2].image, pictures[-2].time)
    assert_same(pictures[:-1], list(parallel.sample(1, SIZE, readers=2))[:-1])
    assert parallel.stopped_at == video.stopped_at


def test_an_mp4_without_its_index_says_so(tmp_path):
    path = record(tmp_path / "a.mp4", steady(2))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(MediaError, match=r"a\.mp4: .*index is missing"):
        VideoFile(path)


def test_hdr_is_warned_of(tmp_path, caplog):
    VideoFile(record(tmp_path / "a.mp4", [0], color_trc=16))
    assert "a.mp4 is HDR" in caplog.text


def test_a_round_view_and_dark_moments_are_not_borders():
    lit, (y, x) = moving(0, (320, 180)), np.ogrid[-90:90, -160:160]
    round_view, spot = (lit * (np.hypot(x, y) < radius)[..., None] for radius in (110, 20))
    half = np.pad(lit[45:135, 80:240], ((45, 45), (80, 80), (0, 0)))
    for images in ([round_view], [spot], [0 * lit], [half, lit]):
        assert pixels.window_inside_borders(images) == pixels.WHOLE
    for framed in (half, bordered(lambda _: round_view, 90, 160)(0)):
        assert pixels.window_inside_borders([0 * framed, framed]) == (0.25, 0.25, 0.75, 0.75)


def operation(time):
    return synthetic.draw(8 * time).image


def test_the_models_see_the_same_through_borders_fields_and_parts(kb, tmp_path, monkeypatch):
    kb.ingest(record(tmp_path / "clean.mp4", steady(4, 2), operation, rate=2))
    height, width, _ = operation(0).shape
    hard = bordered(interlaced(operation, 0.5), height // 2, width // 2)
    (folder := tmp_path / "case").mkdir()
    for name, start, length in (("p9.mov", 0, 1.5), ("p10.mov", 1.5, 2.5)):
        draw = lambda time, start=start: hard(start + time)  # noqa: E731
        record(folder / name, steady(length, 2), draw, rate=2, options=FIELDS["options"])
    monkeypatch.setattr(pipeline, "readers_for", lambda device: 3)  # as on a GPU
    (run,) = kb.ingest(folder, join=True)
    assert [part.offset for part in kb.videos()[0].parts] == [0, 1.5]
    for scene, clean in zip(kb.scenes("case"), kb.scenes("clean"), strict=True):
        tools = [[item for item in each.objects if item.kind == "instrument"] for each in (scene, clean)]
        assert (scene.time, scene.duration) == (clean.time, clean.duration)
        for item, twin in zip(*(sorted(found, key=lambda item: item.name) for found in tools), strict=True):
            assert item.name == twin.name
            assert item.box == pytest.approx([0.25 + edge / 2 for edge in twin.box], abs=0.02)
    assert {event.key for event in kb.events("case") if event.verb} == {e.key for e in kb.events("clean") if e.verb}
    assert kb.ingest(sorted(folder.iterdir()), "case")[0].id == run.id
    assert "Jane" not in json.dumps(kb.cypher("MATCH (n) RETURN n").rows)
    with pytest.raises(InputError, match="--join"):
        kb.ingest(folder, "case")
    kb.import_files("media", folder.rename(tmp_path / "moved"), "case")
    assert kb.picture("case", 1) != kb.picture("case", 3)


def test_memory_does_not_grow_with_a_videos_length(tmp_path):
    def peak(seconds):
        video = VideoFile(record(tmp_path / f"{seconds}.mp4", steady(seconds, 1), lambda _: still, rate=1))
        tracemalloc.start()
        assert sum(1 for _ in video.sample(0.5, SIZE)) == seconds / 2
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    still = moving(0, (32, 18))
    assert peak(3 * 3600) < peak(600) + 200_000


@given(st.lists(st.integers(0, 9), max_size=12), st.integers(1, 4), st.integers(1, 3), st.integers(0, 60))
def test_reading_ahead_keeps_the_order_and_stops_when_told(lengths, threads, depth, wanted):
    before = set(threading.enumerate())
    items = read_ahead(((j for j in range(length)) for length in lengths), threads, depth)
    expected = [j for length in lengths for j in range(length)]
    assert list(itertools.islice(items, wanted)) == expected[:wanted]
    items.close()
    assert set(threading.enumerate()) <= before


def test_reading_ahead_is_bounded_and_passes_errors_on():
    made = []
    endless = (made.append(i) or i for i in itertools.count())
    items = read_ahead([endless], 2, depth=5)
    next(items)
    items.close()
    assert len(made) <= 8
    with pytest.raises(ZeroDivisionError):
        list(read_ahead([(1 / i for i in (1, 0))], 2, depth=5))


def test_pictures_from_many_threads(kb, tmp_path):
    kb.import_files("media", record(tmp_path / "a.ts", steady(12), gop=50))
    times = [7 * i % 12 + i % 5 / 25 for i in range(40)]
    with ThreadPoolExecutor(6) as pool:
        pictures = list(pool.map(lambda time: kb.picture("a", time, overlay=False, format="PNG", width=80), times))
    for time, picture in zip(times, pictures, strict=True):
        image = np.asarray(Image.open(io.BytesIO(picture)))
        assert image.shape == (45, 80, 3)
        assert_shows(image, time)


@pytest.mark.skipif(choose_device() != "cuda", reason="there is no GPU")
def test_a_gpu_tells_the_same_story(kb, synthetic_video):
    on_gpu, _ = (kb.ingest(synthetic_video, device, model="fast", device=device)[0] for device in ("auto", "cpu"))
    assert on_gpu.provenance["device"] == "cuda"
    actions = [[event[:5] for event in kb.events(video) if event.verb] for video in ("auto", "cpu")]
    assert actions[0] == actions[1] != []
