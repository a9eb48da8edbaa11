"""The rule, for one moment that several sources each have a frame of."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from graphkb import intervals
from graphkb.scene import SPATIAL, Relation, SceneGraph, SceneObject, place
from graphkb.timeline.rule import Source
from graphkb.timeline.segments import Need


class _Account:
    """What one source says of the moment."""

    def __init__(self, source: Source, scene: SceneGraph, time: float) -> None:
        self._source, self.scene, self._time = source, scene, time
        self.seen: dict[str, list[int]] = {}
        self.actions: dict[str, list[Relation]] = {}
        implied = scene.implied()
        for position, item in enumerate(scene.objects):
            if position not in implied:
                self.seen.setdefault(item.name, []).append(position)
        for action in scene.actions:
            self.actions.setdefault(scene.objects[action.subject].name, []).append(action)

    def looked(self, need: Need) -> bool:
        return intervals.holds(self._source.looked(need), self._time)

    def has_boxes_of(self, name: str) -> bool:
        return any(self.scene.objects[position].box for position in self.seen.get(name, ()))


def merged(said: Sequence[tuple[Source, SceneGraph]], time: float, duration: float) -> SceneGraph:
    """said: each source's frame, the winner first."""
    accounts = [_Account(source, scene, time) for source, scene in said]
    scene = SceneGraph(time, duration)
    origins: list[tuple[_Account, int]] = []
    doing: list[tuple[_Account, Relation]] = []
    for name in dict.fromkeys(name for account in reversed(accounts) for name in account.seen):
        present = next(each for each in accounts if name in each.seen or each.looked(Need.for_key(name)))
        if name in present.seen:
            acts = Need.of("actions", names=[name])
            acting = next((each for each in accounts if name in each.actions or each.looked(acts)), present)
            drawn = _with_boxes(accounts, present, acting, name)
            origins += [(drawn, position) for position in drawn.seen[name]]
            doing += [(acting, action) for action in acting.actions.get(name, ())]
    scene.objects = [replace(account.scene.objects[position]) for account, position in origins]
    places = {origin: i for i, origin in enumerate(origins)}
    boxed = {account for (account, _), item in zip(origins, scene.objects, strict=True) if item.box}
    if len(boxed) == 1:
        scene.relations += _placings(boxed.pop(), places)
    else:
        scene.add_spatial_relations()
    for account, (subject, verb, target, score) in doing:
        tool, acted_on = account.scene.objects[subject], account.scene.objects[target]
        position = places[account, subject] if (account, subject) in places else _likeliest(scene, tool)
        scene.add_action(position, verb, acted_on.name, acted_on.kind, score)
    if not scene.objects:
        scene.hidden = next((account.scene.hidden for account in accounts if account.scene.hidden), None)
    return scene


def _with_boxes(accounts: Sequence[_Account], present: _Account, acting: _Account, name: str) -> _Account:
    """A sighting with no box borrows a lower source's, unless that would change a count or guess which one acts."""
    boxing = next((each for each in accounts[accounts.index(present) :] if each.has_boxes_of(name)), present)
    count = len(boxing.seen[name])
    keeps_count = count == len(present.seen[name]) or not present.looked(Need.of("counts"))
    return boxing if keeps_count and (count == 1 or acting is boxing or name not in acting.actions) else present


def _placings(account: _Account, places: dict[tuple[_Account, int], int]) -> Iterator[Relation]:
    for edge in account.scene.relations:
        if edge.predicate in SPATIAL and (account, edge.subject) in places and (account, edge.object) in places:
            yield edge._replace(subject=places[account, edge.subject], object=places[account, edge.object])


def _likeliest(scene: SceneGraph, tool: SceneObject) -> int:
    """The scene's own object for another source's."""
    alike = {i: item.box for i, item in enumerate(scene.objects) if item.name == tool.name}
    distances = {i: abs(place(box) - place(tool.box)) if box and tool.box else 0.0 for i, box in alike.items()}
    return min(distances, key=distances.__getitem__)
