"""Procedures, and the names that can be asked about."""

from collections import Counter
from typing import Annotated

import strawberry

from graphkb import procedures, records
from graphkb.analysis import Cohort
from graphkb.analysis.cohort import ALL_PROCEDURES
from graphkb.gql.resolving.context import Info
from graphkb.gql.resolving.fields import about, argument
from graphkb.gql.resolving.paging import First, check_size
from graphkb.names import snake_case
from graphkb.procedures.loading import known_procedure
from graphkb.scene import PLACINGS
from graphkb.store.snapshot import Snapshot

OfProcedure = Annotated[str | None, argument("Only this procedure's names. By default, those of every stored video.")]


@strawberry.type(description="A name for several instruments, structures, verbs or phases.")
class NameGroup:
    name: str = about("Such as `energy_device`. An `Activity` and a statistic's `phase` accept it.")
    members: list[str] = about("What it stands for.")


@strawberry.type(description="The names that filters and questions accept: a procedure's, and any that labels brought.")
class Vocabulary:
    terms: strawberry.Private[procedures.Procedure]
    videos: strawberry.Private[list[records.Video]]

    @classmethod
    def of(cls, snapshot: Snapshot, procedure: str | None) -> "Vocabulary":
        catalogue, videos = snapshot.catalogue, Cohort(procedure=procedure).videos(snapshot)
        is_named = procedure and snake_case(procedure) != ALL_PROCEDURES
        unused = known_procedure(procedure or "", catalogue.procedures) if is_named and not videos else None
        return cls(terms=unused or catalogue.vocabulary_of(videos), videos=videos)

    @strawberry.field(description="Instruments and anatomy.")
    def objects(self) -> list[str]:
        return sorted(self.terms.objects)

    @strawberry.field(description="Those of the objects that are instruments.")
    def instruments(self) -> list[str]:
        return sorted(self.terms.instruments)

    @strawberry.field(description="Verbs.")
    def verbs(self) -> list[str]:
        return sorted(self.terms.verbs)

    @strawberry.field(description="Phases.")
    def phases(self) -> list[str]:
        return sorted(self.terms.phases)

    @strawberry.field(description="The phases in their procedure's order, then any others by when they usually start.")
    def ordered_phases(self) -> list[str]:
        return list(self.terms.phases)

    @strawberry.field(description="The named groups.")
    def groups(self, info: Info) -> list[NameGroup]:
        groups = info.context.counted(list(self.terms.groups.values()))
        return [NameGroup(name=group.name, members=list(group.members)) for group in groups]

    @strawberry.field(description="The spatial predicates of a search pattern.")
    def placings(self) -> list[str]:
        return list(PLACINGS)

    @strawberry.field(description="The sources of the stored runs and phases.")
    def sources(self) -> list[str]:
        runs = {run.source for video in self.videos for run in video.runs}
        return sorted(runs.union(*(video.phase_sources for video in self.videos)))

    @strawberry.field(description="The fields of case metadata.")
    def metadata_fields(self) -> list[str]:
        return sorted({name for video in self.videos for name in video.metadata})

    @strawberry.field(description="The instruments that are seen, those in the most videos first.")
    def common_instruments(self, first: First = 100) -> list[str]:
        return _commonest([video.current.instruments for video in self.videos if video.current], first)

    @strawberry.field(description="The actions that are seen, as `instrument,verb,target`, likewise.")
    def common_actions(self, first: First = 100) -> list[str]:
        keys = (video.current.event_keys for video in self.videos if video.current)
        return _commonest([[key for key in each if "," in key] for each in keys], first)


@strawberry.type(description="A kind of operation.")
class Procedure:
    name: str = about("Such as `cholecystectomy`.")
    words: list[str] = about("What else it is called.")
    video_count: int = about("How many of the stored videos show it.")

    @strawberry.field(description="Its names.")
    def vocabulary(self, info: Info) -> Vocabulary:
        return Vocabulary.of(info.context.snapshot, self.name)


def _commonest(lists: list[list[str]], first: int) -> list[str]:
    check_size(first)
    return [name for name, _ in Counter(name for names in lists for name in names).most_common(first)]
