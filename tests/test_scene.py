import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphkb import intervals, tables
from graphkb.errors import InputError
from graphkb.procedures import default_procedure
from graphkb.records import video_key
from graphkb.scene import SceneGraph, SceneObject
from graphkb.times import format_time, parse_time

from support import scene


def edges(*boxes):
    graph = SceneGraph(0, objects=[SceneObject("hook", "instrument", box) for box in boxes])
    graph.add_spatial_relations()
    return {relation[:3] for relation in graph.relations}


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        ((0.5, 0.1, 0.7, 0.3), {(0, "left_of", 1), (0, "horizontal", 1)}),
        ((0.1, 0.6, 0.3, 0.8), {(0, "above", 1)}),
        ((0.5, 0.6, 0.7, 0.8), {(0, "left_of", 1), (0, "above", 1)}),
        ((0.19, 0.26, 0.39, 0.46), set()),
        ((0.13, 0.0, 0.4, 0.4), {(0, "within", 1)}),
        ((0.15, 0.0, 0.4, 0.4), set()),
    ],
)
def test_spatial_edges(second, expected):
    assert edges((0.1, 0.1, 0.3, 0.3), second) == expected


def test_locations():
    boxes = [(0, 0, 0.2, 0.2), (0.4, 0.4, 0.6, 0.6), (1, 1, 1, 1), (0, 0.4, 0.1, 0.6), None]
    found = [SceneObject("hook", "instrument", box).location for box in boxes]
    assert found == ["top-left", "center", "bottom-right", "mid-left", None]


def test_a_target_is_the_detected_node_or_else_has_no_box():
    graph = scene(0, "grasper retract gallbladder", "hook dissect cystic_duct", "gallbladder")
    assert [(item.name, item.box is None) for item in graph.objects[2:]] == [
        ("gallbladder", False),
        ("cystic_duct", True),
    ]
    assert [action.object for action in graph.actions] == [2, 3]
    assert graph.implied() == {3}


spans = st.lists(st.tuples(st.integers(0, 30), st.integers(1, 6)).map(lambda pair: (pair[0], sum(pair))), max_size=6)


def seconds(times):
    return {second for start, end in times for second in range(start, end)}


@given(spans, spans)
def test_intervals_behave_as_sets_of_seconds(first, second):
    a, b = intervals.union(first), intervals.union(second)
    assert intervals.total(a) == len(seconds(first))
    assert seconds(intervals.intersect(a, b)) == seconds(first) & seconds(second)
    assert seconds(intervals.subtract(a, b)) == seconds(first) - seconds(second)


@pytest.mark.parametrize(
    ("text", "value"), [("75", 75), ("14:32", 872), ("1:02:03.5", 3723.5), ("90:00", 5400), ("5s", 5)]
)
def test_times(text, value):
    assert parse_time(text) == value == parse_time(format_time(value))


@pytest.mark.parametrize("text", ["", "-1", "1:75", "noon", "1:2:3:4", float("nan"), -1.0])
def test_bad_times(text):
    with pytest.raises(InputError, match="not a time"):
        parse_time(text)


def test_spellings_of_names_and_ids():
    meaning = default_procedure().meaning
    assert {meaning("objects", text) for text in ("SpecimenBag", "Specimen Bag", "bags")} == {"specimen_bag"}
    assert meaning("phases", "CalotTriangleDissection") == meaning("phases", "carlot-triangle-dissection")
    assert video_key("video07") == video_key("VID7") != video_key("VID70")


def test_csv_text_is_never_a_formula():
    assert tables.to_csv([{"=a": "=1+1", "b": -2, "c": "@x,y"}]) == "'=a,b,c\r\n'=1+1,-2,\"'@x,y\"\r\n"
