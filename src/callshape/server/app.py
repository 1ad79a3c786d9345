"""The HTTP routes, except those that receive. Each answers for the token's org, whatever the query string says."""

import hashlib
import logging
import threading
import time
from contextlib import suppress
from functools import lru_cache
from importlib.metadata import version as package_version
from typing import Annotated

from fastapi import Depends, FastAPI, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exception_handlers import request_validation_exception_handler
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import ValidationError

from callshape.server.auth import Authorise
from callshape.server.bodies import ByteBudget, read_body
from callshape.server.calibration import calibration_json
from callshape.server.error_page import error_page
from callshape.server.metrics import Metrics, spend_metrics, table_metrics
from callshape.server.refusal import Refusal, with_refusal_headers
from callshape_pipeline.core.config import applied_config
from callshape_pipeline.core.errors import CallshapeError, UsageError
from callshape_pipeline.core.home import Home
from callshape_pipeline.core.keys import TIME_KEYS, check_keys, parse_where
from callshape_pipeline.core.scheduler_state import running_scheduler
from callshape_pipeline.ingest.sources.inbox import has_segments
from callshape_pipeline.publish.failures import last_failure
from callshape_pipeline.store.catalog import load_table, read_pointer, served_window
from callshape_schemas.config import Config
from callshape_schemas.feed import Feed
from callshape_schemas.http import ROLLBACK_HEADER, Recalibration, Started
from callshape_schemas.results import Version
from callshape_schemas.table import Table

log = logging.getLogger(__name__)

_MAX_OPTIONS_BYTES = 4096
_ONE_AT_A_TIME = threading.Lock()  # one request's test of the scheduler's lock would look like a scheduler to another


def make_app(home: Home, config: Config, authorise: Authorise, metrics: Metrics, budget: ByteBudget) -> FastAPI:
    # The interactive docs would load scripts from the internet.
    app = FastAPI(title="callshape", version=package_version("callshape"), docs_url=None, redoc_url=None)
    drawing = threading.Lock()

    async def reader(request: Request) -> str:
        return authorise(request.headers.get("authorization"), "read")

    Reader = Annotated[str, Depends(reader)]

    @app.exception_handler(Refusal)
    async def refuse(request: Request, refusal: Refusal) -> Response:
        return with_refusal_headers(JSONResponse({"detail": str(refusal)}, refusal.status))

    @app.exception_handler(RequestValidationError)
    async def refuse_query(request: Request, error: RequestValidationError) -> Response:
        if request.url.path != "/":
            return await request_validation_exception_handler(request, error)
        return error_page(422, f"{error.errors()[0]['loc'][-1]} must be a whole number")

    @app.exception_handler(CallshapeError)
    async def fail(request: Request, error: CallshapeError) -> Response:
        log.warning("%s", error)  # it may name paths and other orgs, so it stays in the log
        return await refuse(request, Refusal(503, "the published files cannot be read: see the server's log"))

    @app.get("/api/v1/calibration", response_model=Feed)
    async def calibration(
        request: Request,
        org: Reader,
        days: Annotated[float, Query(gt=0, allow_inf_nan=False)] = 30,
        version: int | None = None,
    ) -> Response:
        """The estimator's feed: that of the published window nearest to `days`, or that of `version`."""
        feed, rolled_back_to = calibration_json(home, config, org, days, version)
        return _private(request, feed, "application/json", rolled_back_to)

    @app.get("/api/v1/table", response_model=Table)
    def table(
        request: Request, org: Reader, version: int | None = None, window_days: int | None = None, newest: bool = False
    ) -> Response:
        """The full table: the one served, or `version`; or with `newest` the last run's, even under a rollback."""
        if not (published := read_pointer(home).orgs.get(org)):
            raise Refusal(404, "no version is published yet")
        try:
            if newest:
                _, served = served_window(home, org, window_days)
                version = served.newest_version
            found = load_table(home, org, version, window_days)
        except UsageError as error:
            raise Refusal(404, str(error)) from None
        rolled_back_to = found.version if published.is_rolled_back_to(found) else None
        return _private(request, found.model_dump_json(), "application/json", rolled_back_to)

    @app.get("/api/v1/versions")
    def versions(response: Response, org: Reader) -> list[Version]:
        """Every version, oldest first."""
        response.headers["Cache-Control"] = "no-store"
        if org not in read_pointer(home).orgs:
            return []
        from callshape_pipeline.review.history import list_versions  # imported late: a receiver needs no DuckDB
        from callshape_pipeline.snapshot import read_snapshot

        with read_snapshot(home) as db:
            return list_versions(db, org)

    options = {"requestBody": {"content": {"application/json": {"schema": Recalibration.model_json_schema()}}}}

    @app.post("/api/v1/recalibrate", status_code=202, openapi_extra=options)
    async def recalibrate(request: Request) -> Started:
        """Queues a run of the on-demand deployment. Needs the recalibrate scope."""
        org = authorise(request.headers.get("authorization"), "recalibrate")
        # FastAPI would read a body of any size, and before the token is checked.
        async with read_body(request, _MAX_OPTIONS_BYTES, budget) as body:
            try:
                wanted = Recalibration.model_validate_json(body if bytes(body.strip()) not in (b"", b"null") else b"{}")
            except ValidationError as error:
                raise RequestValidationError(error.errors(include_input=False, include_context=False)) from None
        return await run_in_threadpool(_start_recalibration, home, org, wanted)

    @lru_cache(maxsize=16)
    def report_of(org: str, version: int | None, window_days: int | None, where: tuple[str, ...], state: object) -> str:
        from callshape.report.page import render_report

        applied = applied_config(home)  # a run may have been given new budgets since the server started
        current = applied.config.model_copy(update={"server": config.server}) if applied else config
        check_keys("where", conditions := parse_where(where), current, without=TIME_KEYS)
        return render_report(home, org, current, version, window_days, where=conditions, is_served=True)

    @app.get("/", response_class=HTMLResponse)
    def report(
        request: Request,
        version: int | None = None,
        window_days: int | None = None,
        where: Annotated[list[str] | None, Query()] = None,
    ) -> Response:
        """The report: of the version served, or of `version`; with `where`, such as team=care, of that spend. Needs the
        read scope.
        """
        try:
            org = authorise(request.headers.get("authorization"), "read")
            with drawing:
                page = report_of(org, version, window_days, tuple(where or ()), _state_of(home, org))
            answer = _private(request, page, "text/html")
            answer.headers["Cache-Control"] = "private, no-cache"  # or a browser would keep its tick after a failure
            return answer
        except Refusal as refusal:
            return with_refusal_headers(error_page(refusal.status, str(refusal)))
        except UsageError as error:
            return error_page(404, str(error))

    @app.get("/healthz")
    async def healthz() -> dict[str, str]:
        """Needs no token."""
        return {"status": "ok"}

    @app.get("/metrics", response_class=Response)
    def prometheus(request: Request) -> Response:
        """For Prometheus. Needs no token; with one of the read scope, its org's figures and spend are added."""
        body, authorization = generate_latest(metrics.registry), request.headers.get("authorization")
        with suppress(Refusal):
            org = authorise(authorization, "read")
            body += generate_latest(table_metrics(home, org, config.server.basis))
            body += generate_latest(spend_metrics(home, org))
        return Response(body, media_type=CONTENT_TYPE_LATEST, headers={"Cache-Control": "no-store"})

    return app


def _start_recalibration(home: Home, org: str, wanted: Recalibration) -> Started:
    with _ONE_AT_A_TIME:
        scheduler = running_scheduler(home)
    from callshape_flows.trigger import queue_run  # imported late: most servers never need Prefect

    try:
        run_id = queue_run(home, scheduler, {"org": org, **wanted.model_dump(mode="json")})
    except CallshapeError as error:
        log.warning("%s", error)
        raise Refusal(503, "Prefect did not take the run: see the server's log") from None
    if not run_id:
        raise Refusal(503, "no scheduler is running: start `callshape schedule`, or deploy `recalibrate` for this home")
    return Started(flow_run_id=str(run_id))


def _state_of(home: Home, org: str) -> object:
    """All that a cached report depends on. The time is in it because a report says how old it is."""
    files = (path.stat().st_mtime_ns for path in (home.pointer, home.last_run) if path.exists())
    # A run that is killed changes no file.
    return *files, last_failure(home, org), has_segments(home, org), time.time() // 600


def _private(request: Request, body: str, media_type: str, rolled_back_to: int | None = None) -> Response:
    tag = f'"{hashlib.sha256(body.encode()).hexdigest()[:32]}"'
    headers = {"ETag": tag, "Cache-Control": "private, max-age=60", "Vary": "Authorization"}
    if rolled_back_to:
        headers[ROLLBACK_HEADER] = str(rolled_back_to)
    known = {given.strip().removeprefix("W/") for given in request.headers.get("if-none-match", "").split(",")}
    return Response(None, 304, headers) if known & {tag, "*"} else Response(body, 200, headers, media_type)
