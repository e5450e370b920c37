"""Counts, as JSON and as CSV."""

import csv
import io
from datetime import datetime
from typing import Literal

import msgspec
from fastapi import APIRouter, Request, Response

from crosscam.api.context import Context, Viewer
from crosscam.api.replies import described, parameters, reply
from crosscam.search.statistics import FlowRow, PlaceRow, Statistics, Survey, TimeRow, count
from crosscam.times import time_zone

ROWS: dict[str, type[msgspec.Struct]] = {"places": PlaceRow, "timeline": TimeRow, "flows": FlowRow}


def routes(context: Context) -> APIRouter:
    router = APIRouter(prefix="/counts")

    def counted(request: Request) -> Statistics:
        survey = parameters(request.query_params, Survey)
        with context.library.current() as catalogues:
            return count(catalogues, context.library.places, *survey.seconds(context.settings.file), survey.step)

    @router.get("", **described(Statistics, query=Survey))
    def counts(request: Request) -> Response:
        """Distinct people, occupancy and dwell time for each camera and zone, and flows between cameras."""
        return reply(counted(request))

    @router.get("/{table}.csv", **described(query=Survey, media="text/csv"))
    def export(caller: Viewer, table: Literal["places", "timeline", "flows"], request: Request) -> Response:
        text, zone = io.StringIO(), time_zone(context.settings.file.time_zone)
        writer = csv.DictWriter(text, ROWS[table].__struct_fields__)
        writer.writeheader()
        for row in map(msgspec.structs.asdict, getattr(counted(request), table)):
            if "time" in row:
                row["time"] = datetime.fromtimestamp(row["time"]).astimezone(zone).isoformat(" ")
            writer.writerow({name: _as_text(value) for name, value in row.items()})
        context.audit.note(caller.name, "export", f"{table} {request.query_params}".strip())
        download = {"Content-Disposition": f'attachment; filename="{table}.csv"'}
        return Response(text.getvalue().encode("utf-8-sig"), media_type="text/csv", headers=download)

    return router


def _as_text(value: object) -> object:
    """A spreadsheet would run a name that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value
