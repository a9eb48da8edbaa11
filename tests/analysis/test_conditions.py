from datetime import date

import pytest

from graphkb.analysis import Activity, Cohort, Condition
from graphkb.errors import InputError

from support import empty, store_run

CASES = {
    "a": {"day": "2024-01-06", "bmi": 27.5, "acute": True, "asa": "II"},
    "b": {"day": "2024-06-01T14:30:00", "bmi": 100, "acute": False, "asa": "III"},
    "c": {"day": "2024-10-13", "bmi": 9, "acute": False},
    "d": {},
}


@pytest.fixture(scope="module")
def kb(connected):
    empty(connected)
    for video, metadata in CASES.items():
        store_run(connected, video, {"hook": [(0, 1)]}, 2)
        with connected.store.update() as update:
            update.set_metadata(video, metadata)
    return connected


def chosen(kb, *conditions):
    videos, excluded = Cohort(conditions=conditions).choose(kb.store.snapshot())
    return "".join(video.id for video in videos), dict(excluded)


@pytest.mark.parametrize(
    ("field", "test", "typed", "expected"),
    [
        ("day", "equals", "2024-6-1", "b"),
        ("day", "equals", ["6 Jan 2024", "13.10.2024"], "ac"),
        ("day", "at_least", "2024/6/1", "bc"),
        ("day", "at_least", "2024-06-01 15:00", "c"),
        ("day", "at_least", "10/13/2024", "c"),
        ("day", "at_most", "2024-6-1", "ab"),
        ("day", "at_most", date(2024, 5, 31), "a"),
        ("bmi", "equals", "27.50", "a"),
        ("bmi", "equals", " 27,5", "a"),
        ("bmi", "equals", 100.0, "b"),
        ("bmi", "at_least", "27,5", "ab"),
        ("bmi", "at_most", "30", "ac"),
        ("acute", "equals", "Yes", "a"),
        ("acute", "equals", False, "bc"),
        ("acute", "at_least", "y", "a"),
        ("acute", "at_most", "no", "bc"),
        ("asa", "equals", "ii", "a"),
    ],
)
def test_a_value_is_read_as_its_field_is(kb, field, test, typed, expected):
    assert chosen(kb, Condition(field, **{test: typed}))[0] == expected


@pytest.mark.parametrize(
    ("field", "typed", "message"),
    [
        ("day", "01/06/2024", "could be 2024-01-06 or 2024-06-01"),
        ("day", "13/06/24", "could be 2013-06-24 or 2024-06-13"),
        ("day", "June 2024", "whole one"),
        ("day", 2024, "whole one"),
        ("day", "2024-13-01", "whole one"),
        ("bmi", "1,250", "could be 1250 or 1.250"),
        ("bmi", "nan", "holds numbers"),
        ("bmi", True, "holds numbers"),
        ("acute", "maybe", "yes or no"),
    ],
)
def test_an_unclear_value_is_refused(kb, field, typed, message):
    for test in ("equals", "at_least", "at_most"):
        with pytest.raises(InputError, match=message):
            chosen(kb, Condition(field, **{test: typed}))


def test_text_has_no_order(kb):
    with pytest.raises(InputError, match="no order"):
        chosen(kb, Condition("asa", at_least="II"))


def test_a_case_without_the_field_is_listed_unless_another_test_rules_it_out(kb):
    asa, lacking = Condition("asa", "II"), {"c": "it has no asa", "d": "it has no asa"}
    assert chosen(kb, asa, Condition("acute", True)) == ("a", {"d": "it has no acute or asa"})
    hook, cohort = Activity("hook"), Cohort(conditions=[asa])
    assert dict(kb.statistics(hook, cohort=cohort).excluded) == dict(kb.order(hook, hook, cohort=cohort)[1]) == lacking
