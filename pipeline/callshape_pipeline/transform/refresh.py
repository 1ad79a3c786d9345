"""Creates one derived relation, or replaces those of its rows that are marked as changed."""

from callshape_pipeline.store.database import Database, Inputs, execute, execute_text
from callshape_pipeline.transform.relations import Kind, Relation
from callshape_sql import script

_ROWS_TO_REPLACE = {
    Kind.BY_DAY: "{day} in $days",
    Kind.BY_TRACE: "(org, trace_id) in (select org, trace_id from derived.changed_traces)",
    Kind.BY_UNIT: "(org, unit_id) in (select org, unit_id from derived.batch_units)",
    Kind.TABLE: "true",
}


def has_rows(db: Database, name: str) -> bool:
    return bool(db.execute(f"select 1 from {name} limit 1").fetchall())


def select_of(db: Database, relation: Relation) -> str:
    """The relation's script. If it can have no rows, DuckDB is told so, and only works out its columns."""
    select = script(relation.script).rstrip().removesuffix(";")
    return f"from ({select}) where false" if relation.needs and not has_rows(db, relation.needs) else select


def create(db: Database, relation: Relation, inputs: Inputs, days: list[int]) -> None:
    form = "table" if relation.kind in (*_ROWS_TO_REPLACE, Kind.FILLED) else "view"
    _run(db, f"create or replace {form} {relation.name} as\n{select_of(db, relation)}", inputs, days)


def refresh(db: Database, relation: Relation, inputs: Inputs, days: list[int]) -> None:
    """Also marks the traces or units that depend on the rows that this alters. A view needs nothing."""
    if not (replaced := _ROWS_TO_REPLACE.get(relation.kind)):
        return
    rows = f"from {relation.name} where {replaced.format(day=relation.day_column)}"
    if relation.marks:
        _run(db, f"create or replace temp table earlier as {rows}", {}, days)
    if relation.kind is Kind.TABLE:
        create(db, relation, inputs, days)
    else:
        _run(db, f"delete {rows};\ninsert into {relation.name}\n{select_of(db, relation)}", inputs, days)
    if relation.marks:
        difference = f"(from earlier except {rows}) union all ({rows} except from earlier)"
        _run(db, f"create or replace temp table altered as {difference}", {}, days)
        if has_rows(db, "altered"):
            execute(db, f"changed/{relation.marks}")


def _run(db: Database, text: str, inputs: Inputs, days: list[int]) -> None:
    execute_text(db, text, inputs, {"days": days or [-1]})  # an empty list would have no type
