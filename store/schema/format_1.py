"""Format 1, as release 0.1.0 wrote it."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlite_utils import Database

APPLICATION_ID = 0x55505356  # "UPSV"


def first_schema(db: "Database") -> None:
    db.executescript("""
        -- Long texts that many rows share: prompts, problems, descriptions of the judge.
        CREATE TABLE texts (
            id INTEGER PRIMARY KEY,
            hash BLOB NOT NULL UNIQUE,
            text TEXT NOT NULL
        );
        CREATE TABLE runs (
            id INTEGER PRIMARY KEY,
            key TEXT NOT NULL,
            label TEXT NOT NULL,
            settings TEXT NOT NULL,
            plan TEXT NOT NULL,
            data_hash TEXT NOT NULL,
            version TEXT NOT NULL,
            created_at REAL NOT NULL,
            stopped TEXT NOT NULL DEFAULT '',
            settings_hash TEXT NOT NULL,
            command INTEGER NOT NULL DEFAULT 0 -- the latest one that worked on it
        );
        CREATE TABLE problems (
            run INTEGER NOT NULL REFERENCES runs,
            id TEXT NOT NULL,
            position INTEGER NOT NULL,
            key TEXT NOT NULL,
            title TEXT NOT NULL,
            categories TEXT NOT NULL,
            difficulty TEXT NOT NULL,
            date TEXT NOT NULL,
            body INTEGER NOT NULL REFERENCES texts,
            basis TEXT NOT NULL, -- hash of the tests, limits and options that its verdicts rest on
            PRIMARY KEY (run, id)
        ) WITHOUT ROWID;
        -- From `marks` to `tokens`, a sample sums up its replies and judgements.
        CREATE TABLE samples (
            id INTEGER PRIMARY KEY,
            run INTEGER NOT NULL,
            problem TEXT NOT NULL,
            number INTEGER NOT NULL,
            allowed INTEGER NOT NULL,
            marks TEXT NOT NULL DEFAULT '',
            closed INTEGER NOT NULL DEFAULT 0,
            fault TEXT,
            flagged INTEGER NOT NULL DEFAULT 0,
            tokens INTEGER,
            label TEXT NOT NULL DEFAULT '',
            place INTEGER NOT NULL DEFAULT 0, -- among answers that were given, over all shards
            changed INTEGER NOT NULL, -- rises within a run, so that a viewer reads only what is new
            UNIQUE (run, problem, number),
            FOREIGN KEY (run, problem) REFERENCES problems
        );
        CREATE INDEX samples_by_change ON samples (run, changed);
        CREATE TABLE replies (
            id INTEGER PRIMARY KEY,
            sample INTEGER NOT NULL REFERENCES samples,
            attempt INTEGER NOT NULL,
            at REAL NOT NULL,
            prompt INTEGER REFERENCES texts,
            finish TEXT NOT NULL,
            final TEXT NOT NULL,
            is_code INTEGER NOT NULL,
            language TEXT NOT NULL,
            input_tokens INTEGER,
            output_tokens INTEGER,
            usage TEXT NOT NULL,
            seconds REAL NOT NULL,
            dropped INTEGER NOT NULL DEFAULT 0,
            text TEXT NOT NULL,
            reasoning TEXT NOT NULL,
            original TEXT NOT NULL DEFAULT '',
            UNIQUE (sample, attempt)
        );
        -- Only ever added to. A row with no reply is a fault: API or ENV.
        CREATE TABLE judgements (
            id INTEGER PRIMARY KEY,
            sample INTEGER NOT NULL REFERENCES samples,
            attempt INTEGER NOT NULL,
            reply INTEGER REFERENCES replies,
            at REAL NOT NULL,
            verdict TEXT NOT NULL,
            passed INTEGER NOT NULL,
            total INTEGER NOT NULL,
            cpu_s REAL NOT NULL,
            memory_mb REAL NOT NULL,
            summary TEXT NOT NULL,
            judge INTEGER REFERENCES texts,
            language TEXT NOT NULL,
            code TEXT NOT NULL,
            feedback TEXT NOT NULL,
            result TEXT NOT NULL
        );
        CREATE INDEX judgements_by_attempt ON judgements (sample, attempt);
        CREATE TABLE owners (
            run INTEGER PRIMARY KEY REFERENCES runs,
            host TEXT NOT NULL,
            pid INTEGER NOT NULL,
            started TEXT NOT NULL, -- with the pid, this names one process
            beat_at REAL NOT NULL,
            gauges TEXT NOT NULL
        );
        -- What viewers ask of a run's owner.
        CREATE TABLE requests (
            id INTEGER PRIMARY KEY,
            run INTEGER NOT NULL REFERENCES runs,
            action TEXT NOT NULL,
            sample INTEGER REFERENCES samples
        );
        -- The complexity of attempts that somebody asked about.
        CREATE TABLE profiles (
            sample INTEGER NOT NULL REFERENCES samples,
            attempt INTEGER NOT NULL,
            profile TEXT NOT NULL,
            PRIMARY KEY (sample, attempt)
        );
        -- Replies still arriving, for the samples that someone follows.
        CREATE TABLE drafts (
            sample INTEGER PRIMARY KEY REFERENCES samples,
            text TEXT NOT NULL,
            reasoning TEXT NOT NULL
        );
    """)
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    db.execute("PRAGMA user_version = 1")
