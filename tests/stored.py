"""Everything that a home folder holds, read back as text."""

import io

import duckdb
import msgspec
import polars as pl


def everything_in(folder):
    texts = []
    for path in folder.rglob("*"):
        if not path.is_file() or path.is_symlink():
            continue
        texts.append(path.read_bytes().decode("latin-1"))
        if path.suffix == ".duckdb":
            with duckdb.connect(path, read_only=True) as db:
                for schema, table in db.sql("select schema_name, table_name from duckdb_tables()").fetchall():
                    texts += [row for (row,) in db.sql(f"select t::varchar from {schema}.{table} as t").fetchall()]
        elif path.suffix == ".parquet":
            texts.append(pl.read_parquet(path).write_json())
        elif path.suffix == ".segment":
            texts.append(pl.read_ipc(io.BytesIO(msgspec.msgpack.decode(path.read_bytes())["spans"])).write_json())
    return "\n".join(texts)
