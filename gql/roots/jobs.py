"""Ingestion jobs: their type, their queries, and the schema's only mutations."""

import os
import re
from dataclasses import replace as changed
from typing import Annotated, Any

import strawberry
from starlette.concurrency import run_in_threadpool
from strawberry import ID

from graphkb import paths, records
from graphkb.errors import InputError
from graphkb.gql.resolving.context import Info
from graphkb.gql.resolving.fields import about, argument
from graphkb.gql.resolving.paging import After, First, Page, check_size, page, read_cursor
from graphkb.names import check_known
from graphkb.store.store import Store

JobStatus = records.JobStatus
strawberry.enum(JobStatus, description="PARTIAL means that the file is cut short, and what decoded is stored.")
JobId = Annotated[ID, argument("The job's id.")]
_REPLACE = (
    "True replaces a stored model run, and false keeps it. By default, an `id` or an option that differs replaces it."
)
_NO_ROOT = "This server has no media root, so it ingests nothing. Whoever runs it can name one as GRAPHKB_MEDIA_ROOT."


def runs_worker() -> bool:
    return paths.media_root() is not None and not os.environ.get("GRAPHKB_NO_WORKER")


@strawberry.type(description="The ingestion of one video. Asking again for the same video and files uses the same job.")
class Job:
    id: ID = about("Its own id.")
    video: ID = about("The id of its video, which exists once the job is DONE or PARTIAL.")
    status: JobStatus = about("Where it stands.")
    created: str = about("When it was last queued, in ISO 8601.")
    frames_done: int = about("How many frames have been processed.")
    frames_expected: int | None = about("About how many there are, once it runs.")
    seconds_left: float | None = about("An estimate, while it runs.")
    error: str | None = about("Why it failed.")
    stopped_at: float | None = about("For a PARTIAL job, the second at which decoding stopped.")
    skipped: bool = about("Whether the video was stored already, and that run was kept.")
    device: str | None = about("`cpu` or `cuda`, once it runs.")
    number: strawberry.Private[int]

    @classmethod
    def of(cls, job: records.Job) -> "Job":
        return cls(**vars(job))


@strawberry.type
class JobQuery:
    @strawberry.field(description="Ingestion jobs, the newest first.")
    async def jobs(
        self,
        info: Info,
        status: Annotated[JobStatus | None, argument("Only jobs with this status.")] = None,
        first: First = 100,
        after: After = None,
    ) -> Page[Job]:
        check_size(first)
        before = read_cursor(after, int)[0] if after else None
        found = await run_in_threadpool(info.context.snapshot.jobs.find, None, status and [status], before, first + 1)
        info.context.spend(min(first, len(found)))
        return page([Job.of(item) for item in found], first, lambda item: [item.number])

    @strawberry.field(description="One job, or null if there is none with this id.")
    async def job(self, info: Info, id: JobId) -> Job | None:
        found = await run_in_threadpool(info.context.snapshot.jobs.find, [id])
        return Job.of(found[0]) if found else None

    @strawberry.field(description="Whether the server has a media root, which `ingest` needs.")
    def can_ingest(self) -> bool:
        return paths.media_root() is not None

    @strawberry.field(description="Whether the server runs queued jobs itself. If not, they wait for another worker.")
    def has_worker(self) -> bool:
        return runs_worker()

    @strawberry.field(description="The models that `ingest` can be given.")
    def models(self) -> list[str]:
        from graphkb.ingest.settings import model_names

        return [name for name in model_names() if name != "auto"]


@strawberry.type(description="Ingestion, which a worker does outside the server, and deletion.")
class Mutation:
    @strawberry.mutation(description="Queue a job for each video at a path, and return at once.")
    async def ingest(
        self,
        info: Info,
        path: Annotated[str, argument("A video, or a folder of videos or images, relative to the media root.")],
        id: Annotated[ID | None, argument("The video's id, whose model run it replaces. By default, the stem.")] = None,
        fps: Annotated[float | None, argument("Frames to sample each second. For a new video, 1.")] = None,
        every_frame: Annotated[bool, argument("Sample every frame, whatever `fps` says.")] = False,
        join: Annotated[bool, argument("The folder's videos are the parts of one operation.")] = False,
        stills: Annotated[bool | None, argument("The images are unrelated: no tracks, no smoothing.")] = None,
        image_rate: Annotated[float | None, argument("Image numbers a second, such as 25 for frame numbers.")] = None,
        min_score: Annotated[float | None, argument("Overrides every threshold, for objects and actions.")] = None,
        model: Annotated[str | None, argument("`auto`, or the name of a shipped model.")] = None,
        relations: Annotated[str | None, argument("The relation method, such as `bgnn+tde`.")] = None,
        force: Annotated[bool, argument("Run even if the same file, models and settings are stored.")] = False,
        replace: Annotated[bool | None, argument(_REPLACE)] = None,
        procedure: Annotated[str | None, argument("Its name. By default, the video's or the model's.")] = None,
    ) -> list[Job]:
        options = {"stills": stills, "image_rate": image_rate, "min_score": min_score, "force": force or replace}
        chosen = {
            "fps": "all" if every_frame else fps,
            "model": model,
            "relations": relations,
            "procedure": procedure,
            **options,
        }
        said = {name: value for name, value in chosen.items() if value is not None}
        queued = await run_in_threadpool(_submit, info.context.kb.store, path, id, join, said, replace is False)
        return [Job.of(item) for item in queued]

    @strawberry.mutation(description="Stop a queued or running job. Its video's earlier run stays.")
    async def cancel_job(self, info: Info, id: JobId) -> Job:
        return Job.of(await run_in_threadpool(info.context.kb.cancel, id))

    @strawberry.mutation(description="Queue a failed, cancelled or partial job again.")
    async def retry_job(
        self,
        info: Info,
        id: JobId,
        replace: Annotated[bool, argument("Even if another run was stored since. Otherwise: WOULD_REPLACE.")] = False,
    ) -> Job:
        if paths.media_root() is None:
            raise InputError(_NO_ROOT)
        return Job.of(await run_in_threadpool(info.context.kb.retry, id, replace))

    @strawberry.mutation(description="Remove a job that has ended from the list. Its video's run stays.")
    async def dismiss_job(self, info: Info, id: JobId) -> Job:
        return Job.of(await run_in_threadpool(info.context.kb.dismiss, id))

    @strawberry.mutation(description="Remove a video and all that came from it, but not its file. Returns the id.")
    async def delete_video(self, info: Info, id: Annotated[ID, argument("The video's id.")]) -> ID:
        await run_in_threadpool(info.context.kb.delete, id)
        return id

    @strawberry.mutation(description="Remove a metadata field from every video. Returns the name.")
    async def delete_field(self, info: Info, name: Annotated[str, argument("The field's name.")]) -> str:
        await run_in_threadpool(info.context.kb.delete_field, name)
        return name


def _submit(
    store: Store, path: str, video: str | None, join: bool, options: dict[str, Any], keep_stored: bool
) -> list[records.Job]:
    from graphkb.ingest.jobs import orders
    from graphkb.ingest.settings import Settings, model_names

    if (root := paths.media_root()) is None:
        raise InputError(_NO_ROOT)
    check_known(options.get("model", "auto"), model_names(), "model")  # never a folder of weights
    if not re.fullmatch(r"[\w+-]{0,60}", options.get("relations", "")):
        raise InputError("`relations` is the name of a method, such as bgnn+tde.")
    if re.search(r"[./\\]", options.get("procedure", "")):
        raise InputError("`procedure` is a name, never a file.")
    options["procedure"] = orders.procedure_record(store, options.get("procedure"))
    found = orders.orders_for([orders.under_root(root, path)], video, Settings.from_options(**options), join)
    if keep_stored:  # an order that chooses nothing replaces nothing
        stored = {records.video_key(run.video) for run in store.snapshot().catalogue.runs if run.is_model}
        unsaid, found = Settings.from_options(), orders.with_stored_ids(store, found)
        found = [
            changed(order, settings=unsaid, may_replace=False) if records.video_key(order.video) in stored else order
            for order in found
        ]
    return orders.submit(store, found)
