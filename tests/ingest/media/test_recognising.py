import pytest
from PIL import Image
from recorders import record, steady

from graphkb.errors import InputError
from graphkb.ingest import rerun
from graphkb.ingest.jobs.orders import orders_for
from graphkb.ingest.media.images import ImageFolder
from graphkb.ingest.settings import Settings


def film(path, seconds):
    path.parent.mkdir(parents=True, exist_ok=True)
    return record(path, steady(seconds))


def test_attached_media_gives_way_only_when_named(kb, tmp_path):
    first, other = film(tmp_path / "a/op1.mp4", 1), film(tmp_path / "b/op1.mp4", 2)
    for _ in range(2):
        kb.import_files("media", first)
    with pytest.raises(InputError, match="from another file"):
        kb.import_files("media", other)
    with pytest.raises(InputError, match="from another file"):
        rerun.plan(kb.store.media, orders_for([other], None, Settings())[0], kb.videos()[0], None)
    kb.import_files("media", other, "op1")
    assert kb.videos()[0].media_duration == pytest.approx(2)


def test_a_folder_may_gain_images_but_not_change_them(kb, tmp_path):
    (frames := tmp_path / "op1").mkdir()
    for number in range(3):
        Image.new("L", (8, 8), number).save(frames / f"{number}.png")
        kb.import_files("media", frames)
    Image.new("L", (8, 8), 99).save(frames / "1.png")
    with pytest.raises(InputError, match="from another file"):
        kb.import_files("media", frames)


def test_a_growing_archive_keeps_its_ids_even_if_moved(kb, tmp_path):
    film(tmp_path / "d/op1/VID001.mp4", 1)
    kb.import_files("media", tmp_path / "d")
    film(tmp_path / "d/op2/VID001.mp4", 2)
    assert [job.video for job in kb.submit(tmp_path / "d")] == ["VID001", "op2"]
    assert kb.import_files("media", (tmp_path / "d").rename(tmp_path / "e")).videos == ["VID001", "op2"]


@pytest.mark.parametrize(
    ("stems", "is_refused"),
    [
        ("cap_2024-01-01_101558 cap_2024-01-01_101559", True),
        ("101559 101600", True),
        ("101559 101560", False),
        ("2024-01-01_000001 2024-01-01_000002", False),
    ],
)
def test_a_time_of_day_is_no_image_number(tmp_path, stems, is_refused):
    for stem in stems.split():
        (tmp_path / f"{stem}.jpg").touch()
    if is_refused:
        with pytest.raises(InputError, match="time of day"):
            ImageFolder(tmp_path).check_times()
    else:
        ImageFolder(tmp_path).check_times()
