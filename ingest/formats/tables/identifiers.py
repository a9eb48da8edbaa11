"""Headings that name a patient's identity, in English and the commonest other languages."""

import re
import unicodedata
from functools import lru_cache

from graphkb.names import snake_case, squashed


def _any(words: str) -> str:
    return f"(?:{'|'.join(words.split())})"


_FILLERS = set("of the s d de del della di du des der do da van la".split())
_PATIENT = _any("patient(?:en|in|e|s)? pat pt paciente paziente doente utente pacjenta?")
# Their number is a study's pseudonym, but their name is their own.
_PERSON = _any(
    "subject participant person client proband(?:en|in)? teilnehmer sujet mother father parent spouse guardian"
)
_NUMBER = _any("id identifier identification number no nr n num nummer numero numer code codice codigo")
_NAME = _any("names? nom nombre nome naam namn navn initials initialen initiales iniciales iniziali")
_REGISTER = _any(
    "(?:med(?:ical)?|health|hosp(?:ital)?)rec(?:ord)? acct member beneficiary csn fin prontuario"
    " chart hosp(?:ital)? unit ur mr emr ehr nhs chi nhi cpr ahv avs sv accession"
    " encounter admission account insurance policy medicare medicaid health(?:card|plan)? national personal"
    " fall aufnahme akten (?:kranken)?vers(?:icherungs|icherten)? sozialversicherungs dossier sejour secu historia"
    " expediente cartella processo ziekenhuis verzekerings polis"
)
_BIRTH = _any("birth naissance naiss nacimiento nac nascita nascimento geburts geb geboorte urodzenia fodelse f.dsels")
_DATE = _any("date day dt datum dat tag f fec fch fecha data dato place ort lieu lugar luogo")
# These may be any run of words in a heading, and are written without spaces or accents.
_ANYWHERE = re.compile(
    _any(
        f"{_PATIENT}(?:{_NUMBER}|{_NAME}|fullname|key|ref|city|town) (?:{_NUMBER}|{_NAME}){_PATIENT}(?<!patients)"
        f" {_REGISTER}{_NUMBER} (?:numero|num|nr|n|id){_REGISTER}"
        f" no(?:dossier|sejour|secu|historia|expediente|processo) record(?:number|no|nr|num) {_BIRTH}{_DATE}"
        f" {_DATE}{_BIRTH} (?:{_PATIENT})?(?:first|last|given|family|middle|maiden|full|sur|fore|f|l)names?"
        f" (?:{_PATIENT})?(?:vor|nach|familien|geburts)name prenoms? nom(?:famille|naissance|usage|complet)"
        " apellidos? nombrecompleto cognome sobrenome nomecompleto (?:voor|achter)naam voorletters imie nazwisko"
        f" (?:for|efter|etter)na[mv]n (?:{_PATIENT})?(?:mrn|dob|ssn|nhs{_NUMBER}) ddn bsn nir ipp nhc dni nif nss pesel"
        f" {_PERSON}{_NAME} {_NAME}{_PERSON} cpf prontuario curp nric hkid aadhaa?r fodselsnummer f.dselsnummer"
        " rodnecislo tckimlik cnp oib jmbg amka mbi"
        " kvnr svnr personnummer henkilotunnus burgerservicenummer rijksregisternummer codicefiscale tesserasanitaria"
        " socialsecurity(?:number|no)? nationalinsurance securitesociale seguridadsocial historiaclinica"
        " cartellaclinica passport(?:number|no)? nextkin emergencycontact surveyidentifier"
        f" (?:{_PATIENT}|home|street|postal|e?mail)?(?:address?e?|adres(?:se)?|anschrift)\\d? direccion domicilio"
        " indirizzo morada endereco wohnort woonplaats postcode postalcode zip(?:code)? plz postleitzahl codepostal"
        f" codigopostal (?:{_PATIENT}|home|cell|mobile)?(?:(?:tele)?phone|telefo+n[oe]?){_NUMBER}? tel"
        f" (?:mobile?|handy|contact){_NUMBER} (?:{_PATIENT})?email courriel correo"
    )
)
# These mean something else beside other words: "Procedure name", "NHS trust", "Mobile gallbladder".
_ALONE = re.compile(
    _any(
        f"{_PATIENT} {_NAME} nominativo pid nhs chi urn accession (?:medical|health)record born geboren nele mobile"
        " handy movil cellulare mail fax street strasse rue calle straat"
        " medicare medicaid csn fin cpr ahv avs sin rut cns cell celular portable gsm medrec fn"
    )
)
# These scripts are searched as they are written, since some have no spaces.
_OTHER_SCRIPTS = re.compile(
    _any(
        "姓名 氏名 名前 フリガナ 患者(?:名|id|番号|编号|編號|$) 病人(?:id|编号|$) 生年月日"
        " 出生(?:日|年月) 生日 身份[证證] 身分證 住院[号號]"
        " 病[案历歷][号號] 门诊号 カルテ番号 住所 住址 地址 电话 電話 手机 郵便番号"
        " 성명 이름 환자(?:명|번호) 생년월일"
        " 등록번호 주소 전화 фио фамилия отчество ^имя$ ^пациент$ датарождения адрес телефон снилс"
    )
)
_STAFF = re.compile(
    _any(
        "surgeons? assistant operator operateur consultant resident trainee attending annotator rater reviewer"
        " an(?:a)?esthe[a-z]+ chirurg(?:ien|o)? cirujano cirurgiao"
    )
)


@lru_cache(maxsize=4096)
def is_identifying(heading: str) -> bool:
    words = _words(heading)
    if any(map(_STAFF.fullmatch, words)) and not any(map(is_patient, words)):
        return False
    if _OTHER_SCRIPTS.search(squashed(heading)):
        return True
    runs = ("".join(words[first : first + length]) for first in range(len(words)) for length in range(1, 5))
    return any(map(_ANYWHERE.fullmatch, runs)) or bool(_ALONE.fullmatch("".join(_words(heading.split("(")[0]))))


def is_patient(word: str) -> bool:
    return bool(re.fullmatch(_PATIENT, word.lower()))


def _words(heading: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", heading).replace("#", " no ")
    plain = "".join(letter for letter in unicodedata.normalize("NFKD", spaced) if not unicodedata.combining(letter))
    # D.O.B. is one word.
    joined = re.sub(
        r"(?<![^\W_])(\w)\. ?(?=\w(?![^\W_]))", r"\1", plain.replace("/", ".").replace("\N{DEGREE SIGN}", "o ")
    )
    return [word for word in snake_case(joined).split("_") if word not in _FILLERS]
