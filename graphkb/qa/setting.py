"""Where a question is asked, and so which cases it is about and which names it can use."""

from dataclasses import dataclass
from functools import cached_property

from graphkb.analysis.cohort import ALL_PROCEDURES, with_phases_for
from graphkb.names import check_known, snake_case
from graphkb.procedures.loading import known_procedure
from graphkb.qa.answer import Answer, NoAnswer
from graphkb.qa.language.lexicon import Lexicon, lexicon_with
from graphkb.records import Video
from graphkb.store.snapshot import Snapshot


@dataclass
class Setting:
    snapshot: Snapshot
    on_screen: str | None
    time: float | None
    source: str | None
    procedure: str | None  # the one that was chosen, or "all"
    named_video: str | None = None
    names_procedure: bool = False  # the question itself chose it

    def __post_init__(self) -> None:
        if self.procedure and snake_case(self.procedure) != ALL_PROCEDURES:
            known = self.snapshot.catalogue.procedures
            found = known_procedure(self.procedure, known)
            self.procedure = found.name if found else check_known(self.procedure, known, "procedure")
        elif self.procedure:
            self.procedure = ALL_PROCEDURES

    @cached_property
    def video(self) -> Video | None:
        """The one that a question about a frame or an operation would be about."""
        if name := self.named_video or self.on_screen:
            return self.snapshot.find_video(name)
        return self.snapshot.videos[0] if len(self.snapshot.videos) == 1 else None

    def video_for(self, answer: Answer, among_others: bool = False) -> Video:
        """among_others: the question sets the video beside other cases, so it may name their procedure."""
        name, videos = self.named_video or self.on_screen, self.snapshot.videos
        if not (video := self.video if name is None else self.snapshot.video(name)):
            if not videos:
                raise NoAnswer("not_processed", "The store has no videos. Add one with `graphkb ingest`.")
            raise NoAnswer("ambiguous", f"This is about one video. Say which, such as 'in {videos[0].id}'.")
        if self.names_procedure and not (video.procedure == self.procedure and (self.named_video or among_others)):
            raise NoAnswer(
                "cannot_answer",
                f"This is about {video.id} alone ({video.procedure}), so it cannot choose a procedure. "
                "For a cohort, ask for a median, a share or a list of cases.",
            )
        answer.video = video.id
        return with_phases_for(video, self.source)

    def moment_for(self, answer: Answer) -> tuple[Video, float]:
        video = self.video_for(answer)
        if self.time is None:
            raise NoAnswer("cannot_answer", "This is about one frame. Say which, such as 'at 14:32'.")
        answer.time = self.time
        return video, self.time

    @cached_property
    def implied_procedure(self) -> str | None:
        """That of the video on screen, where the store has others too and nothing else chooses."""
        if self.procedure or self.named_video or not (video := self.video):
            return None
        return video.procedure if any(other.procedure != video.procedure for other in self.snapshot.videos) else None

    @cached_property
    def video_lexicon(self) -> Lexicon:
        return self._lexicon([self.video]) if self.video else self.cohort_lexicon

    @cached_property
    def cohort_lexicon(self) -> Lexicon:
        if self.named_video and self.video:
            return self.video_lexicon
        return self.lexicon_of_procedure(self.procedure or self.implied_procedure)

    def lexicon_of_procedure(self, name: str | None) -> Lexicon:
        if name is None or name == ALL_PROCEDURES:
            return lexicon_of(self.snapshot)
        videos = [video for video in self.snapshot.videos if video.procedure == name]
        return self._lexicon(videos) if videos else lexicon_with(self.snapshot.catalogue.procedures[name])

    def _lexicon(self, videos: list[Video]) -> Lexicon:
        return lexicon_with(self.snapshot.catalogue.vocabulary_of(videos))


def lexicon_of(snapshot: Snapshot) -> Lexicon:
    """With every name in the store."""
    return lexicon_with(snapshot.catalogue.vocabulary)
