"""The schema, as migrations. A released one is never edited or renamed: add another."""

import sqlite3

from upsolve.store.schema.format_1 import APPLICATION_ID, first_schema
from upsolve.store.schema.format_2 import messages_and_provenance
from upsolve.store.schema.format_3 import discarded_replies
from upsolve.store.schema.format_4 import judging_revisions
from upsolve.store.schema.format_5 import agents
from upsolve.store.schema.format_6 import costs_and_batches
from upsolve.store.schema.format_7 import full_marks
from upsolve.store.schema.format_8 import studies
from upsolve.store.schema.format_9 import drafts_in_pieces

__all__ = ["APPLICATION_ID", "VERSION", "migrate"]

# Each sets user_version to its place here.
MIGRATIONS = (
    first_schema,
    messages_and_provenance,
    discarded_replies,
    judging_revisions,
    agents,
    costs_and_batches,
    full_marks,
    studies,
    drafts_in_pieces,
)
VERSION = len(MIGRATIONS)


def migrate(connection: sqlite3.Connection) -> None:
    """Call it inside a transaction, with foreign keys off."""
    from sqlite_utils import Database, Migrations  # it imports numpy, which most commands spare

    migrations = Migrations("upsolve")
    for migration in MIGRATIONS:
        migrations()(migration)
    migrations.apply(Database(connection, execute_plugins=False))
