"""Asks Prefect for a run of the on-demand deployment, over its REST API."""

import os
from contextlib import suppress
from datetime import datetime
from typing import Literal

import httpx
from pydantic import BaseModel, ConfigDict, Field

from callshape.pipeline.home import Home
from callshape.schemas.config import MAX_DAYS
from callshape.server.refusal import Refusal


class Recalibration(BaseModel):
    model_config = ConfigDict(extra="forbid")

    as_of: datetime | Literal["latest"] | None = None
    window_days: int | None = Field(default=None, ge=1, le=MAX_DAYS)


class Started(BaseModel):
    flow_run_id: str


def start_recalibration(home: Home, org: str, wanted: Recalibration) -> Started:
    url = os.environ.get("PREFECT_API_URL")
    with suppress(FileNotFoundError):
        url = url or home.prefect_url.read_text()
    if not url:
        raise Refusal(503, "no scheduler is running: start `callshape schedule`")
    user, _, password = os.environ.get("PREFECT_API_AUTH_STRING", "").partition(":")
    key = os.environ.get("PREFECT_API_KEY")
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    try:
        with httpx.Client(base_url=url, auth=(user, password) if user else None, headers=headers, timeout=20) as api:
            deployment = api.get("/deployments/name/callshape-recalibrate/on-demand").raise_for_status().json()
            parameters = {"org": org, **wanted.model_dump(mode="json")}
            run = api.post(f"/deployments/{deployment['id']}/create_flow_run", json={"parameters": parameters})
            return Started(flow_run_id=run.raise_for_status().json()["id"])
    except httpx.HTTPError:
        raise Refusal(503, "Prefect did not take the run: check that `callshape schedule` is running") from None
