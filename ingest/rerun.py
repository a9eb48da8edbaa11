"""What a job does about the run that is stored under its id. What the user left unsaid replaces nothing."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from graphkb import intervals
from graphkb.errors import InputError, MediaError
from graphkb.ingest.media import files as media_files
from graphkb.ingest.media import recognising
from graphkb.ingest.settings import AUTO, OWN, Settings, WorkOrder, model_names
from graphkb.media_index import MediaFile, MediaIndex
from graphkb.models import checkpoint
from graphkb.models.predictor import Predictor
from graphkb.models.relations import files as relation_files
from graphkb.models.relations.methods import Method
from graphkb.records import MODEL, Run, Video

Files = list[tuple[str, MediaFile]]
Load = Callable[[Settings], Predictor]


class Plan(NamedTuple):
    settings: Settings
    files: Files  # each with its content's hash
    kept: Run | None = None


def plan(index: MediaIndex, order: WorkOrder, stored: Video | None, load: Load) -> Plan:
    def identified(settings: Settings) -> Files:
        rate, stills = settings.numbers_a_second, bool(settings.stills)
        return [media_files.identify(index, path, rate, stills, stored) for path in order.paths]

    def anew(settings: Settings) -> Plan:
        """The hash of images depends on their times, and so on the settings."""
        is_alike = (settings.numbers_a_second, bool(settings.stills)) == (before.numbers_a_second, before.stills)
        return Plan(
            settings, files if is_alike or not any(map(media_files.is_images, order.paths)) else identified(settings)
        )

    asked = order.settings
    if not stored or not (earlier := stored.recorded_by(MODEL)):
        files = identified(asked)
        if stored and not order.may_replace:
            recognising.check_attached(index, stored, order.paths, [content for content, _ in files])
        return Plan(asked, files)
    before = _settings_of(earlier, index.get(stored.parts[0].hash) if stored.parts else None)
    files = identified(before)
    hashes, attached = [content for content, _ in files], [part.hash for part in stored.parts]
    is_same = earlier.provenance.get("media", media_files.joint_hash(attached)) == media_files.joint_hash(hashes)
    if not is_same and not recognising.is_same_or_fuller(index, stored, order.paths, hashes):
        if order.may_replace:
            return anew(asked)
        raise recognising.other_file(stored, order.paths[0])

    said = {name: value for name in ("fps", "stills", "min_score") if (value := getattr(asked, name)) is not None}
    if asked.image_rate and media_files.is_images(order.paths[0]):
        said["image_rate"] = asked.image_rate
    wanted = replace(before, **said)
    is_complete = "stopped_at" not in earlier.provenance and not intervals.subtract(
        earlier.erased, stored.out_of_body or []
    )
    is_asked_anew = asked.force or (asked.procedure and asked.procedure["name"] != earlier.procedure)
    if is_same and is_complete and not is_asked_anew and wanted == before and _has_models(earlier, asked, load):
        return Plan(before, files, earlier)
    if asked.model == AUTO and before.model not in model_names():
        cause = f"{stored.id} was stored with a model that is not shipped. To redo it, name one with --model."
        raise MediaError(order.paths[0].name, cause)
    model = before.model if asked.model == AUTO else asked.model
    return anew(replace(wanted, model=model, device=asked.device, relations=asked.relations or _carried(before, model)))


def describe(run: Run) -> str:
    """Those of a run's settings that a new run would not take by default, or may not."""
    settings = _settings_of(run, None)
    weights = checkpoint.SHIPPED / settings.model / checkpoint.DETECTOR_FILE
    is_older = (
        settings.model in model_names()
        and weights.is_file()
        and checkpoint.digest(weights) != run.provenance.get("detector")
    )
    parts = [
        settings.model != AUTO and f"model {settings.model}" + " with another release's weights" * is_older,
        settings.relations != _own_method(settings.model) and f"relations {settings.relations}",
        f"fps {settings.fps}".removesuffix(".0"),
        settings.min_score != OWN and f"minimum score {settings.min_score}",
        settings.stills and "stills",
    ]
    return ", ".join(part for part in parts if part)


def _settings_of(run: Run, media: MediaFile | None) -> Settings:
    made = run.provenance
    return Settings(
        fps=made.get("fps", 1.0),
        stills=run.stills,
        min_score=OWN if made.get("min_score") is None else made["min_score"],
        image_rate=media.image_rate if media else None,
        model=made.get("model", AUTO),
        relations=made.get("relation_method"),
    )


def _has_models(run: Run, asked: Settings, load: Load) -> bool:
    """A shipped model is known by its name, whichever release's it is, and any other by its weights."""
    made = run.provenance
    if asked.relations and str(Method.parse(asked.relations)) != made.get("relation_method"):
        return False
    if asked.model in model_names():
        return asked.model in (AUTO, made.get("model"))
    now = load(replace(asked, relations=_if_trained(made.get("relation_method"), asked.model))).provenance
    return all(now.get(name) == made.get(name) for name in ("detector", "relations"))


def _carried(before: Settings, model: str) -> str | None:
    """The stored relation method, unless it was merely the default of a model that is now given up."""
    is_default = model != before.model and before.relations == _own_method(before.model)
    return None if is_default else _if_trained(before.relations, model)


def _if_trained(method: str | None, model: str) -> str | None:
    with suppress(InputError):
        return method and str(relation_files.find(checkpoint.model_folder(model), method).method)
    return None


def _own_method(model: str) -> str | None:
    is_shipped = model != AUTO and model in model_names()
    return str(relation_files.find(checkpoint.model_folder(model)).method) if is_shipped else None
