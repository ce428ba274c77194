"""The schema, as migrations. A released one is never edited or renamed: add another."""

import sqlite3

from upsolve.store.schema.format_1 import APPLICATION_ID, first_schema
from upsolve.store.schema.format_2 import second_schema

__all__ = ["APPLICATION_ID", "VERSION", "migrate"]

# Each sets user_version to its place here.
MIGRATIONS = (first_schema, second_schema)
VERSION = len(MIGRATIONS)


def migrate(connection: sqlite3.Connection) -> None:
    """Bring a database to this format. It needs a transaction, with foreign keys off."""
    from sqlite_utils import Database, Migrations  # it imports numpy, which most commands spare

    migrations = Migrations("upsolve")
    for migration in MIGRATIONS:
        migrations()(migration)
    migrations.apply(Database(connection, execute_plugins=False))
