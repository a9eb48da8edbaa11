"""Spreadsheets as they come: totals, units, identifiers, REDCap, encodings and formatting."""

import datetime
import tracemalloc
import zipfile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphkb.errors import InputError
from graphkb.ingest.formats.reading import read_text
from graphkb.ingest.formats.tables.identifiers import is_identifying
from graphkb.ingest.formats.tables.metadata import read_metadata

from support import store_run


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "table.csv").write_text(text, encoding="utf-8")
        return tmp_path / "table.csv"

    return save


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff"), min_size=1))
def test_unicode_is_read_exactly(tmp_path, text):
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        (tmp_path / "text").write_bytes(text.encode(encoding))
        assert read_text(tmp_path / "text") == text


def test_one_odd_character_and_no_text_at_all(saved):
    path = saved("video,grade,age\nu1,≥3,54\nu2,low,42\n")
    assert read_metadata(path)["u1"] == {"grade": "≥3", "age": 54}
    path.write_bytes("é 5€".encode("cp1252"))
    assert read_text(path) == "é 5€"
    path.write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\r")
    with pytest.raises(InputError, match="not a text file"):
        read_text(path)


@pytest.mark.parametrize("last", ["", "Total,,101", ",Mean,50.5", "Total (n=2),-,101", "Total,2,101"])
def test_total_is_a_value_beside_a_case(saved, last):
    assert read_metadata(saved(f"Extent,Video,Age\nTotal,m1,54\nSubtotal,m2,47\n{last}")) == {
        "m1": {"extent": "Total", "age": 54},
        "m2": {"extent": "Subtotal", "age": 47},
    }


@pytest.mark.parametrize("units", [",years,kg/m2", "-,[y],[kg/m²]", "Unit,y,"])
def test_a_units_row(saved, units):
    assert read_metadata(saved(f"video,age,bmi\n{units}\na,54,27.5")) == {"a": {"age": 54, "bmi": 27.5}}


def test_redcap(saved, caplog):
    text = "record_id,redcap_repeat_instrument,redcap_repeat_instance,asa,event\nr1,,,2,\nr1,visit,1,,a\nr1,visit,2,,b"
    assert read_metadata(saved(text + "\nr2,,,3,")) == {"r1": {"asa": 2}, "r2": {"asa": 3}}
    assert "2 repeated REDCap rows" in caplog.text


def test_identifying_headings():
    identifying = """Patient name|Patient|Name|patientName|PATIENTID|Patient's name|Name of patient|Surname|MRN
        |Pt ID|DOB|D.O.B.|Date of Birth (dd/mm/yyyy)|birthdate|Hospital No.|Hospital #|NHS number|NHS|Record number
        |Medical Record Number|Insurance ID|AccessionNumber|Home address|Post code|ZIP|Phone|Tel.|E-mail|Mobile|SSN
        |Initials|Name (last, first)|Nachname|Geburtsdatum|Geb.-Datum|Fallnummer|Patienten-ID|Versichertennummer|Straße
        |Nom|Prénom|Date de naissance|N° de dossier|IPP|Téléphone|Apellidos|Fecha de nacimiento|Nº historia clínica
        |Cognome|Data di nascita|Codice fiscale|Geboortedatum|BSN|Data de nascimento|Personnummer|PESEL|First Name
        |Subject name|Participant name|Med Rec No|Medicare|CSN|FIN|Cell|F. Nac.|CPF|Prontuário|CPR
        |姓名|患者氏名|생년월일"""
    harmless = """Surgeon|Surgeon name|Age|Patient age|Procedure name|Hospital|Hospital name|Hospital stay|Sex|Date|BMI
        |Date of surgery|File name|Case no|Number of clips|Insurance type|NHS trust|Birth weight|Mobile gallbladder|ASA
        |Record ID|Study ID|Phase name|Patient position|Number of patients|Nom du chirurgien|Alter|Admission type
        |Subject ID|Cell saver|Cell count|CPR given|年龄|患者年龄"""
    assert [name for name in identifying.split("|") if not is_identifying(name.strip())] == []
    assert [name for name in harmless.split("|") if is_identifying(name.strip())] == []


def test_identifiers_are_stored_only_on_request(kb, saved, caplog):
    path = saved("Video,Patient name,MRN,DOB,ASA\nm1,Patient A,00000001,14/03/58,2")
    kb.import_files("metadata", path)
    assert kb.videos()[0].metadata == {"asa": 2}
    assert "Patient name, MRN, DOB" in caplog.text
    kb.import_files("metadata", path, keep_columns=["DOB"])
    assert kb.videos()[0].metadata == {"asa": 2, "dob": "1958-03-14"}
    for heading in ("MRN", "Record number", "Patient ID"):
        with pytest.raises(InputError, match="--id-column"):
            read_metadata(saved(f"{heading},ASA\n1,2"))


def test_two_digit_years_are_never_in_the_future(saved):
    rows = "".join(f"\nv{year},31.12.{year:02d},2099-12-31" for year in range(100))
    cases = read_metadata(saved("video,seen,due" + rows)).values()
    assert max(case["seen"] for case in cases) <= datetime.date.today().isoformat()
    assert {case["due"] for case in cases} == {"2099-12-31"}


def test_styled_empty_rows_take_little_memory(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["video", "age"])
    book.active.append(["a", 54])
    book.save(tmp_path / "plain.xlsx")
    rows = "".join(f'<row r="{i}" s="0" customFormat="1"><c r="A{i}" s="0"/></row>' for i in range(3, 200_000))
    with zipfile.ZipFile(tmp_path / "plain.xlsx") as plain, zipfile.ZipFile(tmp_path / "styled.xlsx", "w") as styled:
        for name in plain.namelist():
            styled.writestr(name, plain.read(name).replace(b"</sheetData>", f"{rows}</sheetData>".encode()))
    tracemalloc.start()
    cases, peak = read_metadata(tmp_path / "styled.xlsx"), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert cases == {"a": {"age": 54}}
    assert peak < 20e6


@pytest.mark.parametrize(
    "text",
    [
        "extent,video,start,end\nPartial,case01,0,1\nTotal,case01,5,8\nTotal,,,4",
        "extent,start,end\nPartial,0,1\nTotal,5,8",
        "video,start,end\n,[s],mm:ss\ncase01,0,0:01\ncase01,5,0:08\nTotal,5,9",
    ],
)
def test_every_interval_is_kept(kb, saved, text):
    store_run(kb, "case01", {}, 10)
    kb.import_files("out-of-body", saved(text), "case01")
    assert kb.videos()[0].out_of_body == [(0, 1), (5, 8)]


def test_intervals_need_a_stored_video_and_seconds(kb, saved):
    store_run(kb, "case01", {}, 10)
    with pytest.raises(InputError, match="times in 'min'"):
        kb.import_files("out-of-body", saved("video,start,end\n,min,min\ncase01,1,2"))
    path = saved("video,start,end\ncase01,1,2\ncase1,3,4")
    with pytest.raises(InputError, match=r"no video 'case1'.*Did you mean case01\?.*--before-ingest"):
        kb.import_files("out-of-body", path)
    assert [(video.id, video.out_of_body) for video in kb.videos()] == [("case01", None)]
    assert kb.import_files("out-of-body", path, before_ingest=True).videos == ["case01", "case1"]
