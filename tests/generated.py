"""Files that are made from the code. Run this to rewrite them."""

import json
import os
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import duckdb
from pydantic.json_schema import models_json_schema

import callshape
from callshape.cli.main import cli
from callshape_pipeline.review.query import query_text, saved_queries, view_comments
from callshape_schemas import diagnosis, events, http, results
from callshape_schemas.config import Config
from callshape_schemas.feed import Feed
from callshape_schemas.money import events as money_events
from callshape_schemas.money import savings, spend, statement
from callshape_schemas.table import Table

ROOT = Path(__file__).parent.parent
MARK = "<!-- generated -->\n"
EXPLAINED_VIEWS = ("calibration", "units")  # the others' columns are only named


def listed(rows):
    return "".join(f"- {name}: {about}\n" for name, about in rows)


def commands(group=cli, path="callshape"):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from commands(command, f"{path} {name}")
            continue
        context = click.Context(command)
        usage = " ".join([path, name, *command.collect_usage_pieces(context)[1:]])
        flags = [f"`{p.opts[0]}`" for p in command.params if isinstance(p, click.Option) and p.expose_value]
        options = ", ".join(flag for flag in flags if flag != "`--org`")
        yield f"## `{usage}`\n\n{command.get_short_help_str(200)}" + (f" Flags: {options}.\n" if options else "\n")


def config_sections(model=Config, path=""):
    rows, sections = [], []
    for name, field in model.model_fields.items():
        kinds = [field.annotation, *getattr(field.annotation, "__args__", ())]
        kinds += [inner for kind in kinds for inner in getattr(kind, "__args__", ())]
        if inner := next((kind for kind in kinds if hasattr(kind, "model_fields")), None):
            title = f"[[{path}{name}]]" if "list[" in str(field.annotation) else f"[{path}{name}]"
            sections += [f"## `{title}`\n\n{field.description}\n", *config_sections(inner, f"{path}{name}.")]
        else:
            default = (
                ""
                if field.default in (None, {}, [])
                else " (required)"
                if field.is_required()
                else f" = `{json.dumps(field.default)}`"
            )
            rows.append((f"`{field.alias or name}`{default}", field.description))
    return [listed(rows), *sections]


def sql_sections():
    names = ", ".join(f"`{name}`" for name in saved_queries())
    yield f"## Saved queries\n\n`callshape sql` alone says what each answers: {names}.\n"
    with TemporaryDirectory() as home:
        callshape.run(home=home, config=os.devnull, prefect=False)
        with duckdb.connect(f"{home}/callshape.duckdb", read_only=True) as db:
            columns = db.sql(query_text("columns")).fetchall()
    for view, about in sorted(view_comments().items()):
        own = {f"`{name}`": meaning for of, name, _, meaning in columns if of == view and name != "org"}
        text = listed(own.items()) if view in EXPLAINED_VIEWS else ", ".join(own) + "\n"
        yield f"## `{view}`\n\n{about}\n\n{text}"


def generated_files():
    files = {
        ROOT / f"schemas/{model.__name__.lower()}.schema.json": json.dumps(model.model_json_schema(), indent=2) + "\n"
        for model in (Table, Feed, Config)
    }
    contracts = {"diagnosis": [diagnosis], "events": [events, money_events], "http": [http], "results": [results]}
    for name, modules in (contracts | {"money": [spend], "savings": [savings], "statement": [statement]}).items():
        models = [
            m
            for own in modules
            for m in vars(own).values()
            if hasattr(m, "model_fields") and m.__module__ == own.__name__
        ]
        _, schema = models_json_schema([(model, "serialization") for model in models])
        files[ROOT / f"schemas/{name}.schema.json"] = json.dumps(schema, indent=2) + "\n"
    pages = {"commands": commands, "config": config_sections, "sql": sql_sections}
    for name, sections in pages.items():
        path = ROOT / f"docs/reference/{name}.md"
        files[path] = "\n".join([path.read_text().partition(MARK)[0] + MARK, *sections()])
    return files


if __name__ == "__main__":
    for path, text in generated_files().items():
        path.write_text(text)
