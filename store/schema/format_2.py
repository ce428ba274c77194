"""Format 2, as release 0.2.0 writes it, and the way there from format 1.

It spells out the JSON that it writes, so that a later change to a record cannot alter it.
"""

import json
from typing import TYPE_CHECKING, Any

import msgspec

from upsolve.store.texts import text_id

if TYPE_CHECKING:
    from sqlite_utils import Database

_PLAN_FIELDS = {
    "target": ("samples", "attempts", "until_solved", "shards"),
    "data": ("data", "revision", "data_size"),
    "execution": (
        *("script", "base_url", "replicas", "price"),
        *("stream", "timeout", "retries", "concurrency"),
    ),
}


def second_schema(db: "Database") -> None:
    plans = {run: json.loads(plan) for run, plan in db.execute("SELECT id, plan FROM runs")}
    _add_tables(db)
    _move_replies_to_messages(db)
    _change_columns(db)
    for run, plan in plans.items():
        _split_plan(db, run, plan)
        _set_problem_targets(db, run, plan)
        _move_tool_files(db, run, plan)
        _record_provenance(db, run, plan)
    db.executescript("""
        UPDATE judgements SET revision = 1 WHERE reply AND verdict NOT IN ('API', 'JE', 'ENV')
            AND coalesce(judge, 0) NOT IN
            (SELECT id FROM texts WHERE text = '{"marks": "imported"}');
        CREATE INDEX judgements_by_config ON judgements (config, sample);
        CREATE INDEX judgements_by_revision ON judgements (revision, sample);
    """)
    db.execute("PRAGMA user_version = 2")


def _add_tables(db: "Database") -> None:
    db.executescript("""
        -- What is shown for a run. It is no part of the run's identity.
        CREATE TABLE labels (
            run INTEGER PRIMARY KEY REFERENCES runs,
            name TEXT NOT NULL,
            renamed TEXT NOT NULL DEFAULT '',
            study TEXT NOT NULL DEFAULT ''
        );
        INSERT INTO labels (run, name) SELECT id, label FROM runs;
        CREATE TABLE tags (
            run INTEGER NOT NULL REFERENCES runs,
            tag TEXT NOT NULL,
            PRIMARY KEY (run, tag)
        ) WITHOUT ROWID;
        -- So that no later run gets one of these numbers.
        CREATE TABLE deleted_runs (id INTEGER PRIMARY KEY);
        -- A turn is the messages that were sent for it, and then the model's.
        CREATE TABLE messages (
            sample INTEGER NOT NULL REFERENCES samples,
            turn INTEGER NOT NULL,
            position INTEGER NOT NULL,
            role TEXT NOT NULL,
            parts INTEGER NOT NULL REFERENCES texts,
            PRIMARY KEY (sample, turn, position)
        ) WITHOUT ROWID;
        -- The turns that submit an answer. An agent's may submit several, or none.
        CREATE TABLE attempts (
            sample INTEGER NOT NULL REFERENCES samples,
            attempt INTEGER NOT NULL,
            turn INTEGER NOT NULL,
            call INTEGER NOT NULL, -- among the reply's tool calls, from 0
            PRIMARY KEY (sample, attempt)
        ) WITHOUT ROWID;
        INSERT INTO attempts SELECT sample, attempt, attempt, 0 FROM replies;
        -- Replies that were begun, and perhaps billed, but could not be used.
        CREATE TABLE discards (
            sample INTEGER NOT NULL REFERENCES samples,
            at REAL NOT NULL,
            reason TEXT NOT NULL,
            input_tokens INTEGER NOT NULL,
            output_tokens INTEGER NOT NULL,
            estimated INTEGER NOT NULL, -- the server reported no usage
            timed_out INTEGER NOT NULL,
            cost REAL
        );
        CREATE TABLE batches (
            token TEXT PRIMARY KEY,
            run INTEGER NOT NULL REFERENCES runs,
            server TEXT NOT NULL,
            created_at REAL NOT NULL,
            requests INTEGER NOT NULL,
            state TEXT NOT NULL,
            finished INTEGER NOT NULL,
            submitted_at REAL,
            reference TEXT NOT NULL,
            remote_id TEXT NOT NULL
        );
        -- The requests of batches, until their replies are collected.
        CREATE TABLE batch_rows (
            token TEXT NOT NULL,
            position INTEGER NOT NULL,
            sample INTEGER NOT NULL REFERENCES samples,
            turn INTEGER NOT NULL,
            sent INTEGER NOT NULL REFERENCES texts,
            dropped INTEGER NOT NULL,
            shortened INTEGER NOT NULL,
            since INTEGER NOT NULL,
            PRIMARY KEY (token, position)
        ) WITHOUT ROWID;
        DROP TABLE drafts;
        -- Replies still arriving, for the samples that someone follows. The parts are the
        -- reasoning, the text, and then each call's name and arguments.
        CREATE TABLE drafts (
            sample INTEGER NOT NULL REFERENCES samples,
            part INTEGER NOT NULL,
            start INTEGER NOT NULL,
            text TEXT NOT NULL,
            PRIMARY KEY (sample, part, start)
        ) WITHOUT ROWID;
        -- The files that a replaced tool's command keeps, and how much of each problem they hold.
        CREATE TABLE tool_files (
            run INTEGER PRIMARY KEY REFERENCES runs,
            paths TEXT NOT NULL,
            header TEXT NOT NULL,
            samples INTEGER NOT NULL,
            attempts INTEGER NOT NULL
        );
        CREATE TABLE tool_extents (
            run INTEGER NOT NULL REFERENCES runs,
            problem TEXT NOT NULL,
            extent TEXT NOT NULL,
            PRIMARY KEY (run, problem)
        );
    """)


def _move_replies_to_messages(db: "Database") -> None:
    replies = db.execute(
        "SELECT sample, attempt, (SELECT text FROM texts WHERE id = prompt), reasoning, text"
        " FROM replies"
    )
    for sample, turn, prompt, reasoning, text in replies:
        messages = [("user", [{"type": "text", "text": prompt}])] if prompt else []
        thoughts = [{"type": "reasoning", "text": reasoning}] if reasoning else []
        messages.append(("assistant", [*thoughts, {"type": "text", "text": text}]))
        for position, (role, parts) in enumerate(messages):
            row = sample, turn, position, role, text_id(db.conn, _json(parts))
            db.conn.execute("INSERT INTO messages VALUES (?, ?, ?, ?, ?)", row)
    db.execute(
        "DELETE FROM texts WHERE id IN (SELECT prompt FROM replies EXCEPT SELECT body FROM problems"
        " EXCEPT SELECT judge FROM judgements EXCEPT SELECT parts FROM messages)"
    )


def _change_columns(db: "Database") -> None:
    runs, problems, samples = (db.table(name) for name in ("runs", "problems", "samples"))
    replies = db.table("replies")
    runs.transform(drop=["label", "plan"])
    for column in (*_PLAN_FIELDS, "judge_config", "lineage"):
        runs.add_column(column, str, not_null_default="")
    replies.transform(rename={"attempt": "turn"}, drop=["prompt", "text", "reasoning"])
    for column in ("samples", "attempts"):  # the most that was asked of the problem
        problems.add_column(column, int, not_null_default=0)
    for column in ("turns", "open_calls"):
        samples.add_column(column, int, not_null_default=0)
    # sqlite-utils would copy the whole table for some of these.
    db.executescript("""
        ALTER TABLE problems RENAME COLUMN basis TO judge_hash;
        ALTER TABLE problems ADD COLUMN max_score REAL; -- NULL for a pass-fail problem
        ALTER TABLE replies ADD COLUMN server INTEGER REFERENCES texts;
        ALTER TABLE replies ADD COLUMN shortened INTEGER NOT NULL DEFAULT 0;
        ALTER TABLE replies ADD COLUMN cached_tokens INTEGER;
        ALTER TABLE replies ADD COLUMN cost REAL; -- in dollars, apart from --price; NULL if unknown
        ALTER TABLE judgements ADD COLUMN config INTEGER REFERENCES texts;
        ALTER TABLE judgements ADD COLUMN revision INTEGER; -- NULL for a fault or an import
        ALTER TABLE samples RENAME COLUMN marks TO verdicts;
        ALTER TABLE samples ADD COLUMN max_turns INTEGER NOT NULL DEFAULT 0; -- 0 except for agents
        ALTER TABLE samples ADD COLUMN tool_calls INTEGER NOT NULL DEFAULT 0;
        ALTER TABLE samples ADD COLUMN tool_s REAL NOT NULL DEFAULT 0;
        UPDATE samples SET turns = (SELECT count(*) FROM replies WHERE sample = samples.id);
    """)


def _split_plan(db: "Database", run: int, plan: dict[str, Any]) -> None:
    parts = [
        {name: plan[name] for name in plan if name in names} for names in _PLAN_FIELDS.values()
    ]
    # The plan has only the latest command's counts. Earlier ones may have asked for more.
    most = db.execute("SELECT max(number) + 1, max(allowed) FROM samples WHERE run = ?", [run])
    for name, count in zip(("samples", "attempts"), most.fetchone(), strict=True):
        parts[0][name] = max(plan.get(name, 1), count or 1)
    db.execute(
        "UPDATE runs SET target = ?, data = ?, execution = ?, judge_config = ?,"
        " lineage = key || ' ' || created_at WHERE id = ?",
        [*map(_json, parts), _json(plan.get("judging", {})), run],
    )


def _set_problem_targets(db: "Database", run: int, plan: dict[str, Any]) -> None:
    """Under --until-solved, samples that were asked for may not exist yet."""
    given_up = [id for id, extent in plan.get("filed", {}).items() if extent.get("given_up")]
    db.execute(
        "UPDATE problems SET (samples, attempts) = (SELECT"
        " max(count(*), iif(problems.id IN (SELECT value FROM json_each(?2)), 0, ?3)),"
        " coalesce(min(allowed), 1) FROM samples WHERE run = ?1 AND problem = problems.id)"
        " WHERE run = ?1",
        [run, _json(given_up), plan.get("samples", 1) if plan.get("until_solved") else 0],
    )


def _move_tool_files(db: "Database", run: int, plan: dict[str, Any]) -> None:
    if plan.get("files") or plan.get("header"):
        files, header = (_json(plan.get(name, {})) for name in ("files", "header"))
        row = run, files, header, plan.get("samples", 1), plan.get("attempts", 1)
        db.execute("INSERT INTO tool_files VALUES (?, ?, ?, ?, ?)", row)
    for problem, extent in plan.get("filed", {}).items():
        db.execute("INSERT INTO tool_extents VALUES (?, ?, ?)", [run, problem, _json(extent)])


def _record_provenance(db: "Database", run: int, plan: dict[str, Any]) -> None:
    """Format 1 has each verdict's time limits. For the rest, it has only the latest command's."""
    of_run = "sample IN (SELECT id FROM samples WHERE run = ?)"
    server = text_id(db.conn, plan.get("base_url", ""))
    db.execute(f"UPDATE replies SET server = ? WHERE {of_run}", [server, run])
    judges = f"SELECT id, text FROM texts WHERE id IN (SELECT judge FROM judgements WHERE {of_run})"
    for judge, text in db.execute(judges, [run]).fetchall():
        environment = json.loads(text)
        limits = environment.keys() & {"time_factor", "ignore_time_limits"}
        if config := plan.get("judging", {}) | {name: environment[name] for name in sorted(limits)}:
            db.execute(
                f"UPDATE judgements SET config = ? WHERE judge = ? AND {of_run}"
                " AND verdict NOT IN ('JE', 'ENV')",
                [text_id(db.conn, _json(config)), judge, run],
            )


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
