"""Results of search, order, statistics and comparison."""

from collections.abc import Sequence
from typing import Any

import strawberry
from strawberry.scalars import JSON

from graphkb import tables
from graphkb.analysis import disagreement, statistics
from graphkb.analysis.order import OrderedCase
from graphkb.gql.resolving.context import Info
from graphkb.gql.resolving.fields import about
from graphkb.gql.resolving.paging import PageInfo
from graphkb.gql.types.frames import PICTURE, Overlay, picture_url

PARTIAL = "What it lacks of a whole operation, if it is a clip or partly covered and is counted all the same."


@strawberry.type(description="A half-open stretch of time.")
class Interval:
    start: float = about("Seconds.")
    end: float = about("Seconds.")


def intervals_of(info: Info, times: Sequence[tuple[float, float]]) -> list[Interval]:
    return [Interval(start=start, end=end) for start, end in info.context.counted(times)]


@strawberry.type(description="A case that cannot answer, and so is in no denominator.")
class Exclusion:
    video: strawberry.ID = about("Its id.")
    reason: str = about("What it lacks.")


@strawberry.type(description="A stretch of a video in which the whole pattern holds.")
class Match:
    video: strawberry.ID = about("The video's id.")
    source: str = about("The source that shows it, or the sources that were resolved, joined by `+`.")
    start: float = about("Seconds.")
    end: float = about("Seconds. The match does not include this moment.")

    @strawberry.field(description=PICTURE)
    def picture(self, info: Info, overlay: Overlay = False) -> str | None:
        return picture_url(info, self.video, self.source, self.start, overlay)


@strawberry.type(description="A page of matches, in order of video and time.")
class SearchResult:
    nodes: list[Match] = about("The matches on this page.")
    page_info: PageInfo = about("How to get the next page.")
    sources: JSON = about("How many cases are searched, by source.")
    excluded: list[Exclusion] = about("Cases that could not be searched.")

    @strawberry.field(description="This page as CSV.")
    def csv(self) -> str:
        return tables.to_csv([vars(match) for match in self.nodes], ("video", "source", "start", "end"))


@strawberry.type(description="Whether two activities stand in an order, in one case.")
class CaseOrder:
    video: strawberry.ID = about("The video's id.")
    source: str = about("The run that was used.")
    holds: bool = about("False also when either never happens.")
    first_start: float | None = about("When the first activity first happens.")
    second_start: float | None = about("When the second activity first happens.")
    partial: str | None = about(PARTIAL)
    times: strawberry.Private[list[tuple[float, float]]]

    @classmethod
    def of(cls, item: OrderedCase) -> "CaseOrder":
        video, (first, second) = strawberry.ID(item.case.video.id), item.starts
        shared: dict[str, Any] = {"source": item.case.run.source, "holds": item.holds, "partial": item.partial}
        return cls(video=video, first_start=first, second_start=second, times=item.episodes, **shared)

    @strawberry.field(description="The episodes of the first activity that stand in the order.")
    def episodes(self, info: Info) -> list[Interval]:
        return intervals_of(info, self.times)


@strawberry.type(description="Order in time, across a cohort.")
class OrderResult:
    count: int = about("The cases in which it holds.")
    denominator: int = about("The cases that could answer.")
    cases: list[CaseOrder] = about("Each of those.")
    excluded: list[Exclusion] = about("The cases that could not.")

    @strawberry.field(description="One row for each case, as CSV.")
    def csv(self) -> str:
        columns = ("video", "source", "holds", "first_start", "second_start", "partial")
        return tables.to_csv([vars(case) for case in self.cases], columns)


@strawberry.type(description="One case's value.")
class CaseValue:
    video: strawberry.ID = about("The video's id.")
    source: str = about("The source that was used, or `phases` for each case's usual phases.")
    value: float | None = about("Null for FIRST and LAST when it never happens.")
    occurs: bool = about("Whether it happens at all.")
    observed: float = about("The seconds that were labelled or processed.")
    start: float | None = about("The start of its first episode, or for LAST of its last.")
    end: float | None = about("That episode's end.")
    partial: str | None = about(PARTIAL)


@strawberry.type(
    description="A group's statistics. A case where it never happens counts as 0, except in FIRST and LAST."
)
class Group:
    key: JSON | None = about("The phase or metadata value. Null when there is no grouping.")
    denominator: int = about("The cases that could answer.")
    count: int = about("Those in which it happens.")
    share: float | None = about("count / denominator.")
    median: float | None = about("Over the cases that have a value.")
    q1: float | None = about("The lower quartile, by linear interpolation.")
    q3: float | None = about("The upper quartile.")
    iqr: float | None = about("q3 - q1.")
    mean: float | None = about("Over the cases that have a value.")
    sources: JSON = about("The denominator, by source.")
    cases: list[CaseValue] = about("Each case's value.")


@strawberry.type(description="A cohort statistic.")
class Statistics:
    groups: list[Group] = about("One for each phase or metadata value, or a single one.")
    excluded: list[Exclusion] = about("The cases that could not answer.")
    result: strawberry.Private[statistics.Statistics]

    @strawberry.field(description="For how many seconds of the counted cases each source decided the figures.")
    def source_seconds(self) -> JSON:
        return JSON(self.result.source_seconds)

    @strawberry.field(description="One row for each case and group, as CSV.")
    def csv(self) -> str:
        return tables.to_csv(self.result.rows(), ("group", *statistics.CaseValue._fields))


@strawberry.type(description="Where the model and the labels differ on one fact, in the time that both span.")
class Disagreement:
    video: strawberry.ID = about("The video's id.")
    labels: str = about("The label set.")
    subject: str = about("The instrument, or the anatomy in view.")
    verb: str | None = about("Null for presence.")
    target: str | None = about("Null for presence.")
    seconds: float = about("How long they differ.")
    compared: float = about("How many seconds both span.")
    item: strawberry.Private[disagreement.Disagreement]

    @classmethod
    def of(cls, item: disagreement.Disagreement) -> "Disagreement":
        shared: dict[str, Any] = {name: getattr(item, name) for name in ("video", "labels", "seconds", "compared")}
        subject, verb = item.activity.subject or "", next(iter(item.activity.verbs), None)
        return cls(subject=subject, verb=verb, target=item.activity.target, item=item, **shared)

    @strawberry.field(description="When only the model shows it.")
    def model_only(self, info: Info) -> list[Interval]:
        return intervals_of(info, self.item.model_only)

    @strawberry.field(description="When only the labels show it.")
    def labels_only(self, info: Info) -> list[Interval]:
        return intervals_of(info, self.item.labels_only)
