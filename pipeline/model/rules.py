"""The config as tables, for SQL to join."""

from collections.abc import Mapping

import polars as pl

from callshape.pipeline.config import glob_regex
from callshape.pipeline.curate.verdicts import OUTCOME_WORDS
from callshape.pipeline.ingest.reading import built_in_key
from callshape.pipeline.store.database import Database, execute
from callshape.schemas.config import Config, Workload
from callshape.schemas.emitters import OMIT_ZERO_CACHE
from callshape.schemas.priors import PATTERNS

# A change to one of these models every trace again, from the stored spans.
PLACING_COLUMNS = ["service", "root", "exact", "attributes", "unit_span", "tools"]

_COLUMNS: dict[str, pl.DataType | type[pl.DataType]] = {
    "name": pl.String,
    "service": pl.String,
    "root": pl.String,
    "exact": pl.Boolean,
    "attributes": pl.List(pl.String()),
    "pattern": pl.String,
    "cache": pl.String,
    "calls": pl.String,
    "unit_key": pl.String,
    "key_column": pl.String,
    "unit_span": pl.String,
    "idle_minutes": pl.Int64,
    "exclude": pl.Boolean,
    "errors_kept": pl.Float64,
    "rest_kept": pl.Float64,
    "latency_bound_seconds": pl.Float64,
    "models": pl.String,
    "tools": pl.String,
}


def rules_table(config: Config) -> pl.DataFrame:
    return pl.DataFrame([_rule(workload) for workload in config.workloads], _COLUMNS).with_row_index("rule")


def store_settings(db: Database, config: Config) -> None:
    vocabulary: dict[str, Mapping[str, str]] = {
        "pattern": {spelt: p for p in PATTERNS for spelt in (p, p.replace("-", "_"))} | config.values.pattern,
        "outcome": OUTCOME_WORDS | config.values.outcome,
    }
    words = {(field, word.lower()): meaning for field, words in vocabulary.items() for word, meaning in words.items()}
    environments = config.environments
    execute(
        db,
        "model/settings",
        given_rules=rules_table(config),
        given_words=pl.DataFrame([(*k, v) for k, v in words.items()], ["field", "word", "meaning"], orient="row"),
        floor=config.floor,
        environments=None if environments is None else glob_regex(*map(str.lower, environments)),
        omit_zero_cache=OMIT_ZERO_CACHE,
    )


def _rule(workload: Workload) -> dict[str, object]:
    texts = {key: str(v).lower() if isinstance(v, bool) else str(v) for key, v in workload.attributes.items()}
    return workload.model_dump(include=set(_COLUMNS)) | {
        "service": workload.service and glob_regex(workload.service, exact=workload.exact),
        "root": None if workload.root is None else glob_regex(workload.root, exact=workload.exact),
        "unit_span": workload.unit_span and glob_regex(workload.unit_span),
        "attributes": [glob_regex(f"{key}={text}") for key, text in texts.items()],
        "key_column": workload.unit_key and (built_in_key(workload.unit_key) or "attributes"),
        "errors_kept": workload.sampling and workload.sampling.errors,
        "rest_kept": workload.sampling and workload.sampling.rest,
        "models": None if workload.models is None else glob_regex(*workload.models),
        "tools": None if workload.tools is None else glob_regex(*workload.tools),
    }
