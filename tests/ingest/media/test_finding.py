import pytest

from graphkb.errors import InputError
from graphkb.ingest.jobs.orders import orders_for, under_root
from graphkb.ingest.settings import Settings


def make(root, names):
    for name in names.split():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def ids(*paths, join=False, stills=False):
    return [order.video for order in orders_for(paths, None, Settings(stills=stills), join)]


@pytest.mark.parametrize(
    ("files", "expected", "left_out"),
    [
        ("case10.MP4 case2.mxf ._case2.mxf notes.txt", "case2 case10", ""),
        ("cover.jpg a/case1.mp4 b/case2.flv", "case1 case2", "cover.jpg"),
        ("case1/video.mp4 case2/video.mp4 case2/cover.jpg case3/report.txt", "case1 case2", "case3"),
        ("case1/video.mp4", "case1", ""),
        ("case1/raw/001.mp4 case2/raw/001.mp4 case2/raw/002.mp4", "case1 case2_001 case2_002", ""),
        ("2023/1/video.mp4 2024/1/video.mp4 2024/2/video.mp4", "2023_1 2024_1 2024_2", ""),
        ("2023/op1/video.mp4 2024/op1/video.mp4", "2023_op1 2024_op1", ""),
        ("cover.jpg logo.png a/1.png a/2.png b/1.png b/2.png c/cover.jpg", "a b", "logo.png, c"),
        ("a/frames/1.png a/frames/2.png b/frames/1.png b/frames/2.png", "a b", ""),
        ("a/case1.mp4 snapshots/1.jpg snapshots/2.jpg", "case1", "snapshots"),
        ("case1.mp4 old/deep/case2.mp4", "case1", "old"),
    ],
)
def test_a_folder_gives_its_operations_and_a_note_of_the_rest(tmp_path, caplog, files, expected, left_out):
    assert ids(make(tmp_path, files)) == expected.split()
    assert f"{left_out}. " in caplog.text if left_out else not caplog.text


def test_case_folders_from_a_wildcard_or_joined(tmp_path, caplog):
    make(tmp_path, "cover.jpg a/part1.mp4 b/part1.mp4 b/part2.mp4")
    (tmp_path / "b" / "loop").symlink_to(tmp_path)
    assert ids(tmp_path, join=True) == ["a", "b"]
    (tmp_path / "b" / "loop").unlink()
    caplog.clear()
    assert ids(*sorted(tmp_path.iterdir())) == ["a", "b_part1", "b_part2"] and "cover.jpg" in caplog.text


def test_a_cover_alone_is_no_operation(tmp_path):
    with pytest.raises(InputError, match=r"no videos.*cover\.jpg, case1"):
        ids(make(tmp_path, "cover.jpg case1/video.xyz"))
    with pytest.raises(InputError, match="does not exist"):
        ids(tmp_path / "none.mp4")


def test_no_case_folder_leads_out_of_the_media_root(tmp_path):
    root = make(tmp_path, "root/cases/a/video.mp4 outside/video.mp4") / "root"
    assert under_root(root, "cases") == root / "cases"
    (root / "cases" / "b").symlink_to(tmp_path / "outside")
    with pytest.raises(InputError, match="under the media root"):
        under_root(root, "cases")


@pytest.mark.parametrize("form", ["op ({})", "op-{}", "op {}", "op part {}", "op_{}"])
def test_the_unnumbered_part_comes_first_and_a_copy_is_no_part(tmp_path, form):
    parts = [tmp_path / f"{stem}.mp4" for stem in ("op", form.format(2), form.format(10))]
    for part in parts:
        part.write_text(part.name)
    (tmp_path / f"Copy of {parts[1].name}").write_text(parts[1].name)
    for given in ([tmp_path], sorted(tmp_path.iterdir(), key=lambda path: path.name.lower())):
        assert [list(order.paths) for order in orders_for(given, "op", Settings(), join=True)] == [parts]
