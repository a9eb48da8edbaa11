"""The root of the schema."""

from collections import Counter
from itertools import islice
from typing import Annotated, Any

import strawberry
from starlette.concurrency import run_in_threadpool
from strawberry import ID
from strawberry.scalars import JSON

from graphkb import analysis
from graphkb.analysis.cohort import count_sources
from graphkb.analysis.order import order_in_time
from graphkb.analysis.search import Search
from graphkb.analysis.statistics import cohort_statistics
from graphkb.errors import InputError
from graphkb.gql.resolving.context import Info
from graphkb.gql.resolving.fields import MinScore, Source, Time, about, argument
from graphkb.gql.resolving.paging import After, First, Page, check_size, page, page_info, read_cursor
from graphkb.gql.types import inputs
from graphkb.gql.types.analysis import CaseOrder, Exclusion, Match, OrderResult, SearchResult, Statistics
from graphkb.gql.types.frames import Frame
from graphkb.gql.types.inputs import to_activity, to_cohort
from graphkb.gql.types.questions import Answer, CypherResult, Engine, Scope, Template
from graphkb.gql.types.videos import Video
from graphkb.gql.types.vocabulary import OfProcedure, Procedure, Vocabulary
from graphkb.models.vqa.loading import shared_engine
from graphkb.qa import ask, suggest
from graphkb.qa.language import templates
from graphkb.records import Need, natural_order, picked, video_key
from graphkb.store.cypher import console

Cohort = Annotated[inputs.Cohort | None, argument("Which cases. By default, all.")]
VideoId = Annotated[ID, argument("The video's id, in any letter case.")]
AboutVideo = Annotated[ID | None, argument("The video that it is about.")]
AboutTime = Annotated[float | None, argument("The time of the frame that it is about, in seconds.")]
AboutProcedure = Annotated[
    str | None, argument("For a cohort: only this procedure. A figure over several needs one, or `all`.")
]
IncludePartial = Annotated[
    bool, argument("Also count cases covered for under 90% of their length, and clips under 5 minutes.")
]


@strawberry.type(description="One page of videos.")
class VideoPage(Page[Video]):
    excluded: list[Exclusion] = about("The videos that lack a tested metadata field.")


@strawberry.type(description="Scene graphs of operations. Times are seconds from a video's first frame.")
class Query:
    @strawberry.field(description="The stored videos, in order of id.")
    def videos(self, info: Info, cohort: Cohort = None, first: First = 100, after: After = None) -> VideoPage:
        check_size(first)
        chosen = to_cohort(cohort)
        videos, excluded = chosen.choose(info.context.snapshot)
        source = picked(chosen.source)
        found = [v for v in videos if not source or source in v.phase_sources or v.run_for(Need(), source)]
        if after:
            last = natural_order(read_cursor(after, str)[0])
            found = [video for video in found if natural_order(video_key(video.id)) > last]
        info.context.spend(min(first, len(found)))
        shown = page([Video.of(video) for video in found[: first + 1]], first, lambda video: [video_key(video.id)])
        return VideoPage(**vars(shown), excluded=_shown(info, excluded))

    @strawberry.field(description="One video, or null if there is none with this id.")
    def video(self, info: Info, id: VideoId) -> Video | None:
        found = info.context.snapshot.find_video(id)
        return Video.of(found) if found else None

    @strawberry.field(description="The frame at a time: from the resolved timeline or one source. Null if it has none.")
    async def frame(self, info: Info, video: VideoId, time: Time, source: Source = None) -> Frame | None:
        return await Video.of(info.context.snapshot.video(video)).frame(info, time, source)

    @strawberry.field(description="The stretches of time, across videos, in which every fact of a pattern holds.")
    async def search(
        self,
        info: Info,
        pattern: Annotated[list[inputs.Fact], argument("Up to 6 facts that hold at once.")],
        cohort: Cohort = None,
        phase: Annotated[str | None, argument("Only in this phase.")] = None,
        min_score: MinScore = 0,
        gap: Annotated[float, argument("Join matches that are at most this many seconds apart.")] = 0,
        min_length: Annotated[float, argument("Then leave out matches shorter than this, in seconds.")] = 0,
        first: First = 50,
        after: After = None,
    ) -> SearchResult:
        check_size(first)
        facts = [analysis.Fact(**vars(fact)) for fact in pattern]
        search = Search(info.context.snapshot, facts, to_cohort(cohort), phase, min_score, gap, min_length)
        resume: Any = read_cursor(after, str, float) if after else None
        found = await run_in_threadpool(lambda: list(islice(search.moments(resume), first + 1)))
        sources: Any = count_sources(case.run.source for case in search.cases)
        return SearchResult(
            nodes=info.context.counted([Match(**moment._asdict()) for moment in found[:first]]),
            page_info=page_info(found, first, lambda moment: [moment.video, moment.start]),
            sources=sources,
            excluded=_shown(info, search.excluded),
        )

    @strawberry.field(description="In which cases one activity comes before another, or close to it.")
    async def order(
        self,
        info: Info,
        first: Annotated[inputs.Activity, argument("A, in 'A before B'.")],
        second: Annotated[inputs.Activity, argument("B, in 'A before B'.")],
        order: Annotated[analysis.Order, argument("How they must stand.")] = analysis.Order.BEFORE,
        seconds: Annotated[float | None, argument("The most time between them. WITHIN needs it.")] = None,
        cohort: Cohort = None,
        min_score: MinScore = 0,
        include_partial: IncludePartial = False,
    ) -> OrderResult:
        activities = to_activity(first), to_activity(second)
        found, excluded = await run_in_threadpool(
            order_in_time,
            info.context.snapshot,
            *activities,
            order,
            seconds,
            to_cohort(cohort),
            min_score,
            include_partial,
        )
        cases = info.context.counted([CaseOrder.of(item) for item in found])
        count = sum(case.holds for case in cases)
        return OrderResult(count=count, denominator=len(cases), cases=cases, excluded=_shown(info, excluded))

    @strawberry.field(description="Count, share, median and IQR across cases, with each case's value.")
    async def statistics(
        self,
        info: Info,
        activity: Annotated[inputs.Activity | None, argument("Leave it out to measure phases themselves.")] = None,
        measure: Annotated[analysis.Measure, argument("What to measure in each case.")] = analysis.Measure.DURATION,
        cohort: Cohort = None,
        phase: Annotated[str | None, argument("Only in this phase.")] = None,
        group_by_phase: Annotated[bool, argument("Give a group for each phase.")] = False,
        group_by: Annotated[str | None, argument("Give a group for each value of this metadata field.")] = None,
        min_score: MinScore = 0,
        include_partial: IncludePartial = False,
    ) -> Statistics:
        result = await run_in_threadpool(
            cohort_statistics,
            info.context.snapshot,
            to_activity(activity) if activity else None,
            measure,
            to_cohort(cohort),
            [phase] if phase else [],
            group_by_phase,
            group_by,
            min_score,
            include_partial,
        )
        info.context.spend(sum(len(group.cases) for group in result.groups))
        return Statistics(groups=_shown(info, result.groups), excluded=_shown(info, result.excluded), result=result)

    @strawberry.field(description="Answer a question about a frame, an operation or the cohort.")
    async def ask(
        self,
        info: Info,
        question: Annotated[str, argument("Such as 'When does the clipper first appear?'.")],
        video: AboutVideo = None,
        time: AboutTime = None,
        engine: Annotated[Engine | None, argument("By default, AUTO.")] = None,
        source: Source = None,
        procedure: AboutProcedure = None,
    ) -> Answer:
        chosen = (engine or Engine.AUTO).value
        asked = (info.context.snapshot, question, video, time, chosen, source)
        return Answer.of(await run_in_threadpool(ask.ask, *asked, learned=shared_engine, procedure=procedure))

    @strawberry.field(description="The kinds of question, with their typed slots.")
    def templates(
        self,
        info: Info,
        scope: Annotated[Scope | None, argument("Only this scope.")] = None,
        procedure: OfProcedure = None,
    ) -> list[Template]:
        terms = Vocabulary.of(info.context.snapshot, procedure).terms
        return [Template.of(template, terms) for template in templates.templates(scope.value if scope else None)]

    @strawberry.field(description="Answer a template without wording a question.")
    async def run_template(
        self,
        info: Info,
        id: Annotated[ID, argument("The template's id.")],
        slots: Annotated[JSON | None, argument('A text for each slot, such as {activity: "clipper"}.')] = None,
        video: AboutVideo = None,
        time: AboutTime = None,
        source: Source = None,
        procedure: AboutProcedure = None,
    ) -> Answer:
        given: Any = slots or {}
        return Answer.of(
            await run_in_threadpool(ask.run_template, info.context.snapshot, id, given, video, time, source, procedure)
        )

    @strawberry.field(description="Questions that a frame's graph can answer, the plainest first.")
    async def suggest_questions(
        self,
        info: Info,
        video: VideoId,
        time: Time,
        count: Annotated[int, argument("How many, at most 50.")] = 8,
        source: Source = None,
    ) -> list[str]:
        return await run_in_threadpool(suggest.suggest, info.context.snapshot, video, time, count, source)

    @strawberry.field(description="The names that can be used.")
    def vocabulary(self, info: Info, procedure: OfProcedure = None) -> Vocabulary:
        return Vocabulary.of(info.context.snapshot, procedure)

    @strawberry.field(description="The default procedure, and those that were stored with a video.")
    def procedures(self, info: Info) -> list[Procedure]:
        catalogue = info.context.snapshot.catalogue
        counts = Counter(video.procedure for video in catalogue.videos)
        known = info.context.counted(list(catalogue.procedures.values()))
        return [Procedure(name=each.name, words=list(each.words), video_count=counts[each.name]) for each in known]

    @strawberry.field(description="Run Cypher that only reads the graph. Start from `CURRENT` to count nothing twice.")
    async def cypher(
        self,
        info: Info,
        query: Annotated[str, argument("One statement.")],
        parameters: Annotated[JSON | None, argument("Values for the query's $names.")] = None,
        limit: Annotated[int, argument(f"The most rows, up to {console.DEFAULT_ROWS}.")] = 1000,
        timeout: Annotated[float, argument(f"Seconds, up to {console.DEFAULT_SECONDS:g}.")] = 10,
    ) -> CypherResult:
        if limit > console.DEFAULT_ROWS or timeout > console.DEFAULT_SECONDS:
            raise InputError(
                f"The most allowed is {console.DEFAULT_ROWS} rows and {console.DEFAULT_SECONDS:g} seconds."
            )
        given: Any = parameters
        async with info.context.cypher_turns:  # waiting here holds no thread
            info.context.spend(0)
            result = await run_in_threadpool(info.context.kb.cypher, query, given, limit, timeout)
        info.context.spend(len(result.rows))
        return CypherResult(**vars(result))


def _shown(info: Info, records: list[Any]) -> list[Any]:
    """Records that have the fields of the type that shows them."""
    return info.context.counted(records)
