import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphkb.models.training.frames.labels import Frame, frames_at, varied
from graphkb.models.training.frames.naming import judge

PLACES = {
    "left": (0.1, 0.4, 0.3, 0.6),
    "right": (0.6, 0.4, 0.8, 0.6),
    "top": (0.4, 0.1, 0.5, 0.3),
    "edge": (0, 0, 0.1, 0.1),
}
KNOWN = ("grasper", "hook", "bipolar")


def verdict(present, seen, absent=None, nearby=""):
    """The boxes and the vetoed ones as text, and the classes that are left unlabelled."""
    present = frozenset(present.split())
    frame = Frame(0, present, frozenset(KNOWN if absent is None else absent) - present, frozenset(nearby.split()))
    rows = (row.split() for row in seen.split(",") if row)
    found = judge(frame, [(name, float(score), np.array(PLACES[place])) for name, score, place in rows], ["bag"])
    where = {box: place for place, box in PLACES.items()}
    boxes, vetoed = (
        ",".join(sorted(f"{name} {where[*box]}" for name, box in own)) for own in (found.boxes, found.vetoed)
    )
    return boxes, vetoed, " ".join(sorted((frame.present | frame.absent) - found.labelled))


@pytest.mark.parametrize(
    ("present", "seen", "expected"),
    [
        ("hook", "hook .15 left", ("hook left", "", "")),
        ("hook", "hook .9 left,grasper .8 right", ("hook left", "grasper right", "")),
        ("", "grasper .8 right", ("", "grasper right", "")),
        ("bipolar", "grasper .8 left,hook .3 right", ("bipolar left", "hook right", "")),
        ("bipolar", "grasper .15 left", ("", "", "bipolar")),
        ("bipolar", "", ("", "", "bipolar")),
        ("grasper hook", "grasper .9 left,hook .12 left", ("grasper left", "", "hook")),
        ("grasper", "grasper .9 left,grasper .5 right", ("grasper left,grasper right", "", "")),
        ("grasper", "grasper .9 left,grasper .3 right", ("", "", "grasper")),
        (
            "grasper bipolar",
            "grasper .8 left,bipolar .05 left,grasper .6 right",
            ("bipolar left,grasper right", "", ""),
        ),
        ("grasper bipolar", "grasper .8 left,grasper .6 right", ("", "", "bipolar grasper")),
        ("bag", "grasper .8 left", ("", "grasper left", "bag")),
        ("stapler hook", "hook .9 left,grasper .6 right", ("hook left,stapler right", "", "")),
        ("stapler needle", "hook .9 left,grasper .6 right", ("", "grasper right,hook left", "needle stapler")),
        ("hook", "hook .9 left,grasper .8 edge", ("hook left", "", "grasper")),
    ],
)
def test_labels_name_and_veto_the_teachers_boxes(present, seen, expected):
    assert verdict(present, seen) == expected


def test_an_instrument_that_is_coming_or_going_is_neither_vetoed_nor_renamed():
    assert verdict("bipolar", "hook .8 left", nearby="hook") == ("", "", "bipolar hook")


def test_labels_of_one_class_do_not_choose_among_instruments_that_they_are_silent_on():
    assert verdict("stapler", "grasper .8 left", absent=()) == ("stapler left", "", "")
    assert verdict("stapler", "grasper .8 left,hook .5 right", absent=()) == ("", "", "stapler")


@given(
    st.sets(st.sampled_from([*KNOWN, "stapler"])),
    st.lists(st.tuples(st.sampled_from(KNOWN), st.floats(0, 1), st.sampled_from(list(PLACES.values()))), max_size=6),
)
def test_a_class_that_is_present_is_never_background_and_one_that_is_absent_has_no_box(present, seen):
    frame = Frame(0, frozenset(present), frozenset(KNOWN) - present)
    found = judge(frame, [(name, score, np.array(box)) for name, score, box in seen])
    assert {name for name, _ in found.boxes} == found.labelled & present


def test_frames_know_what_is_about_to_show():
    frames = frames_at(range(12), {"hook": [(5, 6)]}, {"hook": [(0, 5), (6, 10)]})
    assert [frame.time for frame in frames] == list(range(10))
    assert [frame.time for frame in frames if frame.nearby] == [3, 4, 6, 7]


def test_sampling_keeps_rare_kinds_whole():
    chosen = varied(range(1000), lambda number: number < 3, 10)
    assert len(chosen) == 10 and chosen[:3] == [0, 1, 2] and chosen == sorted(chosen)
