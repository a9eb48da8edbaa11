import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphkb.ingest.tracking import with_tracks
from graphkb.scene import SceneGraph, SceneObject
from graphkb.timeline.sightings import PREDICTIONS, Sightings

from support import scene


def hook_events(pattern, smoothing, rate=1):
    """x shows the hook, . does not, and a space has no frame. Each stands for a second."""
    timeline = Sightings("model")
    for step, mark in enumerate(mark for mark in pattern for _ in range(rate)):
        if mark != " ":
            graph = scene(round(step / rate, 6), *["hook"] * (mark == "x"))
            graph.duration = 1 / rate
            timeline.add(graph)
    return [(event.start, event.end) for event in timeline.segments(smoothing)]


@given(st.text("x. ", min_size=1, max_size=30).filter(str.strip))
def test_labels_are_exact(pattern):
    covered = [second for start, end in hook_events(pattern, None) for second in range(int(start), int(end))]
    assert covered == [second for second, mark in enumerate(pattern) if mark == "x"]


@pytest.mark.parametrize("rate", [1, 25])
@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("....x.......xxxxxx....", [(12, 18)]),
        ("x...........xxxxxx....", [(12, 18)]),
        ("....xxxx.xxxx....", [(4, 13)]),
        ("xxxxx   xxxxx", [(0, 5), (8, 13)]),
        ("x     x", [(0, 1), (6, 7)]),
    ],
)
def test_predictions_are_smoothed_but_not_across_unseen_time(pattern, expected, rate):
    assert hook_events(pattern, PREDICTIONS, rate) == expected


def test_two_graspers_are_one_event_and_a_bare_target_is_not_present():
    timeline = Sightings("model")
    timeline.add(scene(0, "grasper retract omentum", "grasper retract omentum"))
    assert [event.key for event in timeline.segments(None)] == ["grasper", "grasper,retract,omentum"]


def test_two_graspers_keep_their_tracks_until_time_is_skipped():
    def frame(time):
        lefts = [0.05 + 0.02 * (time % 10), 0.8 - 0.02 * (time % 10)]
        objects = [SceneObject("grasper", "instrument", (x, 0.4, x + 0.1, 0.5)) for x in lefts]
        return SceneGraph(time, 1, objects[::-1] if time % 2 else objects)

    tracked = list(with_tracks(map(frame, [0, 1, 2, 3, 4, 60])))
    left_to_right = [[item.track for item in sorted(graph.objects, key=lambda item: item.box)] for graph in tracked]
    assert left_to_right == [[1, 2]] * 5 + [[3, 4]]


def test_a_new_instrument_has_a_track_from_its_first_frame():
    tracked = list(with_tracks([scene(0, "hook"), scene(1), scene(2, "hook", "clipper", "liver")]))
    assert [item.track for item in tracked[2].objects] == [1, 2, None]
