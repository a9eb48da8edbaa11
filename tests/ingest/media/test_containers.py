import io

import av
import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate
from recorders import moving, record, steady

from graphkb.errors import MediaError, NotFoundError
from graphkb.ingest.media.finding import default_ids, find_media
from graphkb.ingest.media.video import VideoFile

TIMES = steady(5)


def assert_is_the_recording(path, draw=moving):
    video = VideoFile(path)
    assert video.duration == pytest.approx(5, abs=0.1)
    for readers in (1, 2):
        pictures = list(video.sample(1, (160, 90), readers=readers))
        assert [picture.time for picture in pictures] == [0, 1, 2, 3, 4] and video.stopped_at is None
    for time, _, image in [*pictures, *map(video.picture, (3, 1, 1.2, 4.96))]:
        assert np.abs(image.astype(int) - draw(time, image.shape[1::-1])).mean() < 5, time
    assert video.sizer()(2) == video.picture(2).image.shape[1::-1]
    for late in (6, 1e9, 1e18):
        with pytest.raises(NotFoundError):
            video.picture(late)
    video.close()


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mxf", "mpeg2video"),
        ("a.flv", "libx264"),
        ("a.f4v", "libx264"),
        ("a.asf", "mpeg4"),
        ("a.wmv", "mpeg4"),
        ("a.3gp", "libx264"),
        ("a.nut", "mpeg4"),
        ("a.m2v", "mpeg2video"),
        ("a.h264", "libx264"),
    ],
)
def test_other_containers(tmp_path, name, codec):
    options = {"bf": "0"} if codec == "mpeg4" else {}
    assert find_media(record(tmp_path / name, TIMES, codec=codec, options=options).parent) == [tmp_path / name]
    assert_is_the_recording(tmp_path / name)


def write_dicom(path, syntax, pixels, colours="RGB", bits=8, **tags):
    data = pydicom.Dataset()
    data.file_meta = pydicom.FileMetaDataset()
    data.file_meta.TransferSyntaxUID = syntax
    data.SOPClassUID, data.SOPInstanceUID = uid.VideoEndoscopicImageStorage, "1.2.3"
    data.PatientName, data.Rows, data.Columns, data.PixelRepresentation = "Doe^Jane", 90, 160, 0
    data.PhotometricInterpretation, data.SamplesPerPixel = colours, 1 if "MONO" in colours else 3
    data.BitsAllocated, data.BitsStored, data.HighBit, data.PlanarConfiguration = (
        8 if bits == 8 else 16,
        bits,
        bits - 1,
        0,
    )
    data.update({"NumberOfFrames": len(TIMES), "FrameTime": 40} | tags)
    data.PixelData = pixels
    data.save_as(path, enforce_file_format=True)
    return path


@pytest.mark.parametrize(
    ("name", "codec", "syntax", "fragments"),
    [
        ("a.mp4", "libx264", uid.MPEG4HP41, 1),
        ("a.ts", "libx264", uid.MPEG4HP41F, 7),
        ("a.m2v", "mpeg2video", uid.MPEG2MPML, 1),
        ("a.mp4", "libx265", uid.HEVCMP51, 3),
    ],
)
def test_a_stream_in_dicom(tmp_path, name, codec, syntax, fragments):
    stream = record(tmp_path / name, TIMES, codec=codec).read_bytes()
    assert_is_the_recording(write_dicom(tmp_path / "IM1", syntax, encapsulate([stream], fragments), "YBR_PARTIAL_420"))


def jpeg(time):
    buffer = io.BytesIO()
    Image.fromarray(moving(time)).save(buffer, "JPEG", quality=95, subsampling=1)
    return buffer.getvalue()


@pytest.mark.parametrize(("fragments", "has_table"), [(1, True), (1, False), (2, True)])
def test_jpeg_frames_in_dicom(tmp_path, fragments, has_table):
    pixels = encapsulate(list(map(jpeg, TIMES)), fragments, has_table)
    timing = {"FrameTime": None, "CineRate": 25}
    assert_is_the_recording(write_dicom(tmp_path / "a.dcm", uid.JPEGBaseline8Bit, pixels, "YBR_FULL_422", **timing))


def test_plain_frames_in_dicom(tmp_path):
    frames = np.stack(list(map(moving, TIMES)))
    timing = {"FrameTime": None, "FrameTimeVector": [0] + [40] * (len(TIMES) - 1)}
    assert_is_the_recording(write_dicom(tmp_path / "a", uid.ImplicitVRLittleEndian, frames.tobytes(), **timing))
    grey = (4095 - frames[..., 0].astype(np.uint16) * 16).tobytes()
    path = write_dicom(tmp_path / "b", uid.ExplicitVRLittleEndian, grey, "MONOCHROME1", 12)
    assert_is_the_recording(path, lambda time, size: moving(time, size)[..., :1])


@pytest.mark.parametrize("kind", ["stream", "jpeg", "plain"])
def test_a_cut_dicom_file_keeps_what_decoded(tmp_path, kind):
    if kind == "stream":
        syntax, pixels = uid.MPEG4HP41, encapsulate([record(tmp_path / "a.ts", TIMES).read_bytes()])
    elif kind == "jpeg":
        syntax, pixels = uid.JPEGBaseline8Bit, encapsulate(list(map(jpeg, TIMES)))
    else:
        syntax, pixels = uid.ExplicitVRLittleEndian, np.stack(list(map(moving, TIMES))).tobytes()
    whole = write_dicom(tmp_path / "a", syntax, pixels, "YBR_FULL_422" if kind == "jpeg" else "RGB").read_bytes()
    (tmp_path / "a").write_bytes(whole[: len(whole) // 2])
    video = VideoFile(tmp_path / "a")
    assert len(list(video.sample(1, (16, 9)))) == 3 and 2 <= video.stopped_at < 3
    (tmp_path / "b").write_bytes(whole[:200])
    with pytest.raises(MediaError, match="DICOM"):
        VideoFile(tmp_path / "b")


def test_a_dicom_export_gives_its_videos_and_no_snapshot(tmp_path, caplog):
    (tmp_path / "DICOM").mkdir()
    pixels = encapsulate([jpeg(0)] * 2)
    for name, count in (("1.2.3", 2), ("1.2.4", 2), ("IM3", 1)):
        write_dicom(tmp_path / "DICOM" / name, uid.JPEGBaseline8Bit, pixels, "YBR_FULL_422", NumberOfFrames=count)
    (tmp_path / "README").write_text("A viewer")
    assert default_ids(find_media(tmp_path), [tmp_path]) == ["1.2.3", "1.2.4"] and "IM3" in caplog.text
    with pytest.raises(MediaError, match="holds no video"):
        VideoFile(tmp_path / "DICOM" / "IM3")


def test_a_playlist_is_refused_inside_dicom_too(tmp_path):
    playlist = f"ffconcat version 1.0\nfile {record(tmp_path / 'real.ts', TIMES[:2]).name}\n".encode()
    with pytest.raises(MediaError) as refusal:
        VideoFile(write_dicom(tmp_path / "a.dcm", uid.MPEG4HP41, encapsulate([playlist])))
    assert isinstance(refusal.value.__cause__, av.FFmpegError)
