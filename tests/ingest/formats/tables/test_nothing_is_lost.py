"""Every part of a table is read, refused or named: further sheets, headers, columns and files."""

from types import SimpleNamespace

import openpyxl
import pytest

from graphkb.errors import InputError
from graphkb.ingest.formats.reading import Request
from graphkb.ingest.formats.tables.interval_rows import read_videos
from graphkb.ingest.formats.tables.metadata import read_metadata
from graphkb.ingest.formats.tables.out_of_body import import_intervals

HEADER = ["video", "start", "end"]


@pytest.fixture
def saved(tmp_path):
    def save(content):
        if isinstance(content, str):
            (tmp_path / "table.csv").write_text(content, encoding="utf-8")
            return tmp_path / "table.csv"
        book = openpyxl.Workbook()
        for name, rows in content.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "table.xlsx")
        return tmp_path / "table.xlsx"

    return save


def request(path):
    return Request(path, None, SimpleNamespace(find_video=lambda name: None), None, before_ingest=True)


@pytest.mark.parametrize(
    "content",
    [
        {"one": [HEADER, ["a", 0, 2]], "empty": [HEADER], "two": [HEADER, ["b", 5, 8]]},
        {"a": [HEADER[1:], [0, 2]], "b": [HEADER[1:], [5, 8]]},
        "video,start,end\na,0,2\nvideo,start,duration,note\nb,5,3,",
        "Fall;Beginn;Ende\nC:\\vid\\a.MP4;0;2\n/data/b.mp4;5;8",
        'video,start,end,start 2,end 2,note\na,0,2,,,"smoke,\nfog"\nb,5,8,,,"port" swap',
        'video,start,end,note\na,0,2,"lens\nwiped, dried, warmed, and put back"\nb,5,8,',
    ],
)
def test_every_interval_is_read(saved, content):
    found = read_videos(request(saved(content)), {})
    assert {video: [row.time for row in rows] for video, rows in found.items()} == {"a": [(0, 2)], "b": [(5, 8)]}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("video,start,end,start 2,end 2\na,0,1,5,8", "several start or end columns: start, start 2"),
        ("video,start,end,start.1,end.1\na,0,1,5,8", "several start or end columns"),
        ("video,start,end,Exit 2 from,Exit 2 to\na,0,1,5,8", "several start or end columns"),
        ("video,start,end\na,#REF!,#REF!", "line 2: its start, '#REF!', is not a time"),
        ("video,start,end\na,n/a,?", "line 2: its start, 'n/a', is not a time"),
        ({"x": [HEADER, ["a", 0, 2]], "y": [HEADER, ["a", "=2+3", "=4+4"]]}, "sheet y, line 2: .*UNCALCULATED"),
        ('video,start,end,note\na,0,1,"lens\na,5,8,ok\na,9,10,"port" swap', "line 2: a quote is never closed"),
        ('video\tstart\tend\tnote\na\t6\t7\t"\na\t8\t9\t"\n', "line 2: a quote takes in .* 2 whole rows"),
        ('video,start,end\nb,0,2\n"a,3,4\na,5,8"', "line 3: a quote takes in"),
        ("video,start (hh:mm),end (hh:mm)\na,00:00,00:20", r"minutes or hours, under 'start \(hh:mm\)'"),
        ("video,start,duration (min)\na,0,2", r"under 'duration \(min\)'"),
    ],
)
def test_doubtful_intervals(saved, content, cause):
    with pytest.raises(InputError, match=cause):
        read_videos(request(saved(content)), {})


def test_a_folder_of_out_of_body_time_is_read_whole(tmp_path):
    (tmp_path / "sub").mkdir()
    for name in ("a.csv", "a.xls", "sub/b.csv", "c.xls", "d.ods", "README.txt"):
        (tmp_path / name).write_text("video,start,end\na,0,2")
    with pytest.raises(InputError, match=r"also holds c.xls, d.ods, sub/b.csv, whose"):
        import_intervals(request(tmp_path))


@pytest.mark.parametrize(
    "content",
    [
        "Case,Study,Clinical,Risk\nVideo,Patient name,DOB,ASA\nk1,A B,14/03/1958,2\nk2,C D,15/03/1960,3",
        "record_id,q1,q2\nRecord ID,Patient name,ASA\nk1,A B,2\nk2,C D,3",
        "record_id,pt_name,q2\nRecord ID,Who,ASA\nk1,A B,2\nk2,C D,3",
        "Video,Demographics,Demographics2,ASA\n,Patient name,DOB,\nk1,A B,14/03/1958,2\nk2,C D,15/03/1960,3",
        "Video,ASA\nk1,2\nk2,3\n\nPatient name,Video\nA B,k1",
        ",Name,\nVideo,q1,ASA\nk1,A B,2\nk2,C D,3",
        "Video,ASA\nk1,2\n\nVideo,Patient name,MRN,ASA\nk2,C D,123456,3",
        "File,cases.xlsx\nVideo,ASA,MRN\nk1,2,1\n\nASA,Case\n3,k2",
        "Video,ASA\nk1.mp4,2\nC:\\vid\\k2.MP4,3\nSD,0.7\nn,2\nMin,2\nMax,3\nMittelwert,2.5\nMean ± SD,2.5",
        {
            "x": [["Video", "ASA"], ["k1", 2]],
            "y": [["Video", "ASA"], ["k2", 3]],
            "key": [["Video", "Its file"], ["ASA", "Risk"]],
        },
    ],
)
def test_only_cases_and_their_values_are_stored(saved, content):
    assert read_metadata(saved(content)) == {"k1": {"asa": 2}, "k2": {"asa": 3}}


def test_values_that_look_like_headings(saved):
    assert read_metadata(saved("Video,Consent,Follow-up\nk1,video,phone\n\nbeta,video,visit"))["beta"] == {
        "consent": "video",
        "follow_up": "visit",
    }
