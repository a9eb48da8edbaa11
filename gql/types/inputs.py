"""What a client says it is looking for."""

import strawberry
from strawberry.scalars import JSON

from graphkb import analysis
from graphkb.gql.resolving.fields import about

Measure = strawberry.enum(
    analysis.Measure,
    description="DURATION is seconds (a union), EPISODES a count, FIRST the first start and LAST the last end.",
)
Order = strawberry.enum(
    analysis.Order,
    description="BEFORE: the first starts before the second ever does or, with `seconds`, ends at most that long "
    "before any of its starts. WITHIN: they overlap or are at most `seconds` apart, in either order.",
)


@strawberry.input(description="A test of one metadata field, by the field's own type. A case without it is excluded.")
class Condition:
    field: str = about("The field's name.")
    equals: JSON | None = about("A value, or a list of allowed values. Letter case does not matter.", default=None)
    at_least: JSON | None = about("A number, yes or no, or a date. Text has no order.", default=None)
    at_most: JSON | None = about("As `atLeast`. A day includes all of its times.", default=None)


@strawberry.input(description="Which cases to use. By default, all of them.")
class Cohort:
    videos: list[strawberry.ID] | None = about("Only these videos. A clip that is named here is counted.", default=None)
    metadata: list[Condition] | None = about("Only cases that pass all of these.", default=None)
    source: str | None = about("Only this source. By default, each case's resolved timeline.", default=None)
    procedure: str | None = about("Only this procedure. A figure over several needs one, or `all`.", default=None)


@strawberry.input(description="Presence (a subject alone) or an action. A part that is left out matches anything.")
class Activity:
    subject: str | None = about("An instrument or, for presence, anatomy. By default, any instrument.", default=None)
    verb: str | None = about("Such as `clip`.", default=None)
    target: str | None = about("Such as `cystic_duct`.", default=None)
    acting: bool = about("With no verb or target: any action, in place of presence.", default=False)


@strawberry.input(description="One part of a pattern: `subject predicate object`. A subject alone is its presence.")
class Fact:
    subject: str | None = about("A class. By default, any.", default=None)
    predicate: str | None = about(
        "A verb, or left_of, right_of, above, below, within, containing or horizontal. By default, any action.",
        default=None,
    )
    object: str | None = about("A class. By default, any.", default=None)
    subject_tag: str | None = about("Ends with one tag are one object; different tags differ.", default=None)
    object_tag: str | None = about("As `subjectTag`.", default=None)
    acting: bool = about("With no predicate or object: any action, in place of presence.", default=False)


def to_cohort(cohort: Cohort | None) -> analysis.Cohort:
    cohort = cohort or Cohort()
    conditions = [analysis.Condition(**vars(condition)) for condition in cohort.metadata or []]
    return analysis.Cohort(cohort.videos, conditions, cohort.source, cohort.procedure)


def to_activity(activity: Activity) -> analysis.Activity:
    return analysis.Activity(
        activity.subject, (activity.verb,) if activity.verb else (), activity.target, activity.acting
    )
