"""Looks into a daemon's database as another program would."""

import contextlib
import sqlite3
import subprocess
from pathlib import Path
from typing import Any


def ask(db: Path, query: str, *parameters: object) -> Any:
    """The first column of the first row."""
    with contextlib.closing(sqlite3.connect(db, timeout=60)) as connection:
        return connection.execute(query, parameters).fetchone()[0]


def change(db: Path, script: str) -> None:
    with contextlib.closing(sqlite3.connect(db, timeout=60)) as connection:
        connection.executescript(script)


def shell(db: Path, command: str, *options: str) -> str:
    """What the sqlite3 shell prints."""
    return subprocess.run(["sqlite3", *options, db, command], check=True, stdout=subprocess.PIPE, text=True).stdout


def garbage(db: Path) -> int:
    """How many writes and pieces of them belong to no set."""
    live = "SELECT version FROM writes WHERE set_name IN (SELECT name FROM sets)"
    versions = "SELECT version FROM writes UNION ALL SELECT version FROM pieces UNION ALL SELECT version FROM chunks"
    return int(ask(db, f"SELECT count(*) FROM ({versions}) WHERE version NOT IN ({live})"))


def includes(found: Any, expected: Any) -> bool:
    """Whether a reply equals one that was recorded with a database, except that objects may have gained keys."""
    if isinstance(expected, dict):
        return all(key in found and includes(found[key], value) for key, value in expected.items())
    if isinstance(expected, list):
        return len(found) == len(expected) and all(map(includes, found, expected))
    return bool(found == expected)
