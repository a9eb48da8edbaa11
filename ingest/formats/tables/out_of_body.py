"""When the scope was outside the patient, from CSV or xlsx: a row for each interval."""

from graphkb.errors import InputError, NotFoundError
from graphkb.ingest.formats.reading import Request, listed
from graphkb.ingest.formats.tables.interval_rows import read_videos


def import_intervals(request: Request) -> None:
    videos = read_videos(request, {})
    if request.unread:
        raise InputError(
            f"{request.path} also holds {listed(request.unread)}, whose intervals would stay in view. Nothing was "
            "imported. Save each table as CSV or xlsx in the folder itself, or import the files one at a time."
        )
    for video, rows in videos.items():
        times = [row.time for row in rows if row.time]
        try:
            request.before.video(video)
        except NotFoundError as error:
            if not times:  # a footnote, for all we know
                continue
            if not request.before_ingest:
                raise NotFoundError(
                    f"{request.path}: {error} Nothing was imported. For videos still to come, pass --before-ingest."
                ) from error
        request.update.set_out_of_body(video, times, request.replace)
    if not request.update.video_ids:
        raise InputError(f"{request.path} has no intervals.")
