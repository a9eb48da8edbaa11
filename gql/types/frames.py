"""A frame and its scene graph."""

from enum import Enum
from typing import Annotated
from urllib.parse import urlencode

import strawberry

from graphkb import intervals, records
from graphkb.analysis.activity import check_score, known_object
from graphkb.gql.resolving.context import Info
from graphkb.gql.resolving.fields import MinScore, about, argument
from graphkb.names import snake_case
from graphkb.procedures import Procedure
from graphkb.scene import SPATIAL, SceneGraph


@strawberry.enum(description="What sort of object something is. THING is for general data sets, such as Visual Genome.")
class Kind(Enum):
    INSTRUMENT = "instrument"
    ANATOMY = "anatomy"
    THING = "thing"


@strawberry.enum(description="An ACTION runs from an instrument to its target. SPATIAL relations come from boxes.")
class RelationKind(Enum):
    ACTION = "action"
    SPATIAL = "spatial"


@strawberry.enum(description="Why a frame has no objects. An OUT_OF_BODY frame has no picture either.")
class Hidden(Enum):
    BLACK = "black"
    OUT_OF_BODY = "out_of_body"


@strawberry.type(description="An instrument or a piece of anatomy in one frame.")
class SceneObject:
    id: int = about("Its position among the frame's objects.")
    name: str = about("Its class, such as `hook` or `cystic_duct`.")
    kind: Kind = about("Instrument or anatomy.")
    colour: str | None = about("The fixed colour of its class.")
    location: str | None = about("The cell of a 3x3 grid that holds its centre, such as `top-left` or `center`.")
    box: list[float] | None = about("Left, top, right and bottom, from 0 to 1. Null if nobody boxed it.")
    score: float = about("The detector's score, or 1 for a label.")
    track: int | None = about("The id of an instrument's track in this run.")


@strawberry.type(description="An edge that reads as English: subject `left_of` object, or subject `dissect` object.")
class Relation:
    subject: SceneObject = about("Where it starts.")
    predicate: str = about("A verb, or `left_of`, `above`, `within` or `horizontal`.")
    object: SceneObject = about("Where it ends.")
    score: float = about("The model's probability for an action. Labels and geometry score 1.")


def picture_url(info: Info, video: str, source: str, time: float, overlay: bool) -> str | None:
    stored = info.context.snapshot.find_video(video)
    if not stored or not stored.parts or intervals.holds(stored.out_of_body or [], time):
        return None
    query = {"video": video, "time": f"{time:.6f}".rstrip("0").rstrip(".")}
    return f"/picture?{urlencode(query | ({'overlay': source} if overlay else {}))}"


Overlay = Annotated[bool, argument("Draw the boxes and actions on it.")]
PICTURE = "The path of its JPEG picture on this server, or null if the video has no media or is out of the body then."


@strawberry.type(description="One sampled frame. It stands for the time from `time` to `time + duration`.")
class Frame:
    video: strawberry.ID = about("Its video's id.")
    source: str = about("Its source, or its sources joined by `+`.")
    time: float = about("Seconds from the video's first frame.")
    duration: float = about("The sampling interval, in seconds.")
    hidden: Hidden | None = about("Null for an ordinary frame.")
    graph: strawberry.Private[SceneGraph]
    nodes: strawberry.Private[list[SceneObject] | None] = None

    @classmethod
    def of(cls, run: records.Run, graph: SceneGraph) -> "Frame":
        return cls(
            video=strawberry.ID(run.video),
            source=run.source_at(graph.time),
            time=graph.time,
            duration=graph.duration,
            hidden=Hidden(graph.hidden) if graph.hidden else None,
            graph=graph,
        )

    def _nodes(self, info: Info) -> list[SceneObject]:
        if self.nodes is None:
            colours = self._vocabulary(info).colours
            self.nodes = [
                SceneObject(
                    id=i,
                    name=item.name,
                    kind=Kind(item.kind),
                    colour=colours.get(item.name),
                    location=item.location,
                    box=list(item.box) if item.box else None,
                    score=item.score,
                    track=item.track,
                )
                for i, item in enumerate(self.graph.objects)
            ]
        return self.nodes

    def _vocabulary(self, info: Info) -> Procedure:
        snapshot = info.context.snapshot
        return snapshot.catalogue.vocabulary_of([snapshot.video(self.video)])

    @strawberry.field(description="What the frame shows. An action's target is here even when it has no box.")
    def objects(
        self,
        info: Info,
        kind: Annotated[Kind | None, argument("Only this kind.")] = None,
        name: Annotated[str | None, argument("Only this class.")] = None,
        min_score: MinScore = 0,
    ) -> list[SceneObject]:
        check_score(min_score)
        nodes = self._nodes(info)
        if name and not any(node.kind is Kind.THING for node in nodes):
            name = known_object(info.context.snapshot.catalogue, name)
        return info.context.counted(
            [o for o in nodes if kind in (None, o.kind) and name in (None, o.name) and o.score >= min_score]
        )

    @strawberry.field(
        description="Its edges. Right, below and containing are `left_of`, `above` and `within` reversed."
    )
    def relations(
        self,
        info: Info,
        kind: Annotated[RelationKind | None, argument("Only this kind.")] = None,
        predicate: Annotated[str | None, argument("Only this predicate.")] = None,
        min_score: MinScore = 0,
    ) -> list[Relation]:
        check_score(min_score)
        nodes = self._nodes(info)
        wanted = predicate and (snake_case(predicate), self._vocabulary(info).meaning("verbs", predicate))
        return info.context.counted(
            [
                Relation(subject=nodes[a], predicate=name, object=nodes[b], score=score)
                for a, name, b, score in self.graph.relations
                if (not wanted or name in wanted)
                and (kind is None or (name in SPATIAL) == (kind is RelationKind.SPATIAL))
                and min(score, nodes[a].score, nodes[b].score) >= min_score
            ]
        )

    @strawberry.field(description=PICTURE)
    def picture(self, info: Info, overlay: Overlay = False) -> str | None:
        return (
            None
            if self.hidden is Hidden.OUT_OF_BODY
            else picture_url(info, self.video, self.source, self.time, overlay)
        )
