"""The bodies of the HTTP routes, beside the table and the feed."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from callshape.schemas.config import MAX_DAYS

ROLLBACK_HEADER = "Callshape-Rollback"  # on an answer from a rolled-back table; its value is the version


class Version(BaseModel):
    version: int
    window_days: int
    as_of: datetime
    generated_at: datetime
    is_current: bool
    is_rollback: bool


class Recalibration(BaseModel):
    model_config = ConfigDict(extra="forbid")

    as_of: datetime | Literal["latest"] | None = None
    window_days: int | None = Field(default=None, ge=1, le=MAX_DAYS)


class Started(BaseModel):
    flow_run_id: str
