import datetime

import openpyxl
import pytest

from graphkb.errors import InputError
from graphkb.ingest.formats.tables.metadata import read_metadata

NAME = "M\N{LATIN SMALL LETTER U WITH DIAERESIS}de"
EXPECTED = {
    "VID01": {"site": NAME, "bmi": 27.5, "acute": True, "date": "2026-03-14", "code": "007"},
    "VID02": {"site": NAME, "acute": False, "date": "2026-04-02", "code": "012"},
}


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (
            "video,site,bmi,acute,date,code\nVID01,{0},27.5,true,2026-03-14,007\nVID02,{0},,false,2026-04-02,012\n",
            "utf-8",
        ),
        (
            "Cases\r\n;;\r\nVideo ID;Site;BMI;Acute;Date;Code\r\n"
            "VID01;{0};27,5;Yes;14.03.2026;007\r\n;;\r\nVID02;{1};n/a;no;02.04.2026;012",
            "cp1252",
        ),
        (
            "SITE\tCase\tBMI\tacute\tdate\tcode\n{0}\t VID01.mp4\t27.5\tY\t3/14/2026\t007\n{0} "
            "\tVID02\t-\tN\t4/2/2026\t012",
            "utf-16",
        ),
        (
            'sep=,\n"id","site","bmi","acute","date","code",,\nVID01, '
            '"{0}","27,5",YES,14 Mar 2026,007,,\nVID02,{0},NA,NO,"April 2, 2026",012',
            "utf-8-sig",
        ),
    ],
    ids=["clean", "european", "tabs", "quoted"],
)
def test_csv_as_people_save_it(tmp_path, text, encoding):
    (tmp_path / "cases.csv").write_bytes(text.format(NAME, NAME.lower()).encode(encoding))
    assert read_metadata(tmp_path / "cases.csv") == EXPECTED


def test_totals_footnotes_errors_and_bare_date_numbers(tmp_path):
    (tmp_path / "cases.csv").write_text("video,bmi,date\na,#DIV/0!,46095\nb,30,2026-03-15\nTotal,30,\n* audited,,")
    assert read_metadata(tmp_path / "cases.csv") == {
        "a": {"date": "2026-03-14"},
        "b": {"bmi": 30, "date": "2026-03-15"},
    }


def test_xlsx_with_a_cover_sheet_a_title_and_merged_cells(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet()
    for row in (
        ["Audit"],
        [],
        ["Video", "Site", "BMI", "Acute", "Date", "Code"],
        ["VID01", NAME, 27.5, True, datetime.datetime(2026, 3, 14), "007"],
        ["VID02", None, None, "no", "2026-04-02", "012"],
    ):
        sheet.append(row)
    sheet.merge_cells("B4:B5")
    book.save(tmp_path / "cases.xlsx")
    assert read_metadata(tmp_path / "cases.xlsx") == EXPECTED


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("video,date\na,01/02/2026\n", "line 2: date '01/02/2026' could be 2026-02-01 or 2026-01-02"),
        ("video;cost\na;1,234\n", "line 2: cost '1,234' could be 1234 or 1.234"),
        ("video,age\na,1\n,2\n", "line 3: its video is empty"),
        ("video,age\na,1\nA,2\n", "line 3: a has another age"),
        ("video,age\na,1,5\n", "line 2: it has more cells"),
        ('video,note\na,"open\nb,x\nc,y\n', "line 2: a quote is never closed"),
        ("video,age,Age\na,1,2\n", r"columns 2 \(age\) and 3 \(Age\) would be one field"),
        ('video,note,asa\na1,"5 mm port,2\na2,ok,3\na3,"fine",1', "line 2: a quote is never closed"),
        ("video,q1,q2\nWho,Patient name,Age\na1,A B,50", "line 2 looks like a second header.*Patient name"),
        ("patient,age\na,1\n", "--id-column"),
        ("video,age\n", "no rows below"),
    ],
)
def test_ambiguity_is_named(tmp_path, text, cause):
    (tmp_path / "cases.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_metadata(tmp_path / "cases.csv")


def test_a_later_file_adds_to_an_earlier_one(kb, tmp_path):
    for text in ("Tape,age,site\nv,50,north", "Tape,age,site,grade\nv,51,,2"):
        (tmp_path / "cases.csv").write_text(text)
        kb.import_files("metadata", tmp_path / "cases.csv", id_column="tape")
    assert kb.videos()[0].metadata == {"age": 51, "grade": 2, "site": "north"}
