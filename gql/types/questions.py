"""Answers, templates and Cypher results."""

from enum import Enum
from typing import Any

import strawberry
from strawberry.scalars import JSON

from graphkb.gql.resolving.fields import about
from graphkb.procedures import Procedure
from graphkb.qa.answer import Answer as Result
from graphkb.qa.language import templates
from graphkb.qa.language.slots import SLOTS
from graphkb.store.cypher import console


@strawberry.enum(description="What answers a question. AUTO chooses. GNN forces the learned path.")
class Engine(Enum):
    AUTO = "auto"
    TEMPLATE = "template"
    GNN = "gnn"


@strawberry.enum(description="A 'no' is ANSWERED. NOT_PROCESSED means that nobody looked at that time.")
class Status(Enum):
    ANSWERED = "answered"
    AMBIGUOUS = "ambiguous"
    NOT_PROCESSED = "not_processed"
    CANNOT_ANSWER = "cannot_answer"


@strawberry.enum(description="What a template asks about.")
class Scope(Enum):
    FRAME = "frame"
    OPERATION = "operation"
    COHORT = "cohort"


@strawberry.type(description="An answer, with what it rests on.")
class Answer:
    answer: JSON | None = about("A boolean, a number (seconds, for a time), a name or a list. Null if there is none.")
    engine: str = about("The engine that answered: `template`, `gnn` or `matcher`.")
    confidence: float = about("The chance that the question was read rightly, times the score of the evidence.")
    status: Status = about("Whether there is an answer, and if not, of what kind the obstacle is.")
    text: str = about("The answer or the reason, for a person.")
    reason: str | None = about("Why there is no answer.")
    understood: str | None = about("The question as graphkb read it.")
    template: str | None = about("The template's id.")
    video: strawberry.ID | None = about("The video that it is about.")
    time: float | None = about("The time of the frame that it is about.")
    run: strawberry.ID | None = about("The id of the run that answered.")
    source: str | None = about("That run's source, or the sources that were resolved, joined by `+`.")
    sources: JSON = about("For a cohort: the cases that answered, counted by source.")
    source_seconds: JSON = about("For how many seconds each source decided the answer.")
    excluded: JSON = about("For a cohort: each case that could not answer, and why.")
    evidence: JSON = about(
        "`objects` and `relations`, or `intervals` and the `cypher` and `parameters` that found them."
    )
    rows: JSON = about("The table behind the answer, if there is one.")
    caveats: list[str] = about("What the data cannot show.")
    suggestions: list[str] = about("Known names close to a misspelt one.")
    result: strawberry.Private[Result]

    @classmethod
    def of(cls, result: Result) -> "Answer":
        shown: dict[str, Any] = {"status": Status(result.status), "evidence": vars(result.evidence)}
        return cls(result=result, **vars(result) | shown)

    @strawberry.field(description="The table behind the answer, as CSV.")
    def csv(self) -> str:
        return self.result.to_csv()


@strawberry.type(description="A typed gap in a template.")
class Slot:
    name: str = about("Its key in `runTemplate`'s slots.")
    type: str = about("Such as object, verb, phase, activity, description, relation, seconds or count.")
    required: bool = about("Whether every wording has it.")
    example: str = about("A text that fits.")
    choices: list[str] = about("The vocabulary's names for it, if it is a name.")

    @classmethod
    def of(cls, name: str, required: bool, terms: Procedure) -> "Slot":
        kind = SLOTS[name]
        names = {"object": terms.objects, "instrument": terms.acting, "verb": terms.verbs, "phase": terms.phases}
        choices = list(names.get(kind.name, ()))
        example = choices[0] if choices and kind.example not in choices else kind.example
        return cls(name=name, type=kind.name, required=required, example=example, choices=choices)


@strawberry.type(description="A kind of question.")
class Template:
    id: strawberry.ID = about("Pass it to `runTemplate`.")
    scope: Scope = about("A frame needs a video and a time, and an operation needs a video.")
    wording: str = about("One of its wordings, with its slots in braces.")
    slots: list[Slot] = about("Its slots.")
    caveat: str | None = about("What its answers cannot show.")

    @classmethod
    def of(cls, template: templates.Template, terms: Procedure) -> "Template":
        slots = [Slot.of(name, required, terms) for name, required in template.slots.items()]
        identifier, scope = strawberry.ID(template.id), Scope(template.scope)
        return cls(id=identifier, scope=scope, wording=template.sentences[0], slots=slots, caveat=template.caveat)


@strawberry.type(description="The result of a Cypher query.")
class CypherResult:
    columns: list[str] = about("The columns, in order.")
    rows: JSON = about("A list of objects, by column.")
    truncated: bool = about("Whether rows were left out, at the limit of rows or of bytes.")

    @strawberry.field(description="The rows as CSV.")
    def csv(self) -> str:
        return console.CypherResult.to_csv(self)  # type: ignore[arg-type]
