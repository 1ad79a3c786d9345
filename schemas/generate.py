"""Writes the JSON Schemas beside this file: python -m callshape.schemas.generate"""

import json
from pathlib import Path

from callshape.schemas.config import Config
from callshape.schemas.feed import Feed
from callshape.schemas.table import Table


def json_schemas() -> dict[Path, str]:
    return {
        Path(__file__).with_name(f"{model.__name__.lower()}.schema.json"): (
            json.dumps(model.model_json_schema(), indent=2) + "\n"
        )
        for model in (Table, Feed, Config)
    }


if __name__ == "__main__":
    for path, text in json_schemas().items():
        path.write_text(text, encoding="utf-8")
