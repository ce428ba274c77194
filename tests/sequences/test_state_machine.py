"""Random sequences of commands, checked at each step against a simple model of the runs.

The benchmark is CRUXEval's output prediction. It runs no code, so a command takes a moment, and a
row's expected value is no part of its statement, so it can be edited as a contest's tests can.
"""

import random
import re
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

import pytest
from helpers import LONG, write_lines
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

IDS = st.sampled_from("abcd")
COUNTS = st.integers(1, 3)
FACTORS = st.sampled_from([1, 2])
PICKS = st.integers(0, 5)


@dataclass
class Row:
    wording: int = 0
    expected: int = 0


@dataclass
class Held:
    """A problem as a run holds it. Its samples are prefixes of the conversations served."""

    wording: int
    expected: int = 0
    factor: int = 1
    attempts: int = 1  # for a sample that is added with no count given
    allowed: list = field(default_factory=list)  # by sample
    replies: list = field(default_factory=list)


@dataclass
class ModelRun:
    problems: dict = field(default_factory=dict)
    factor: int = 1
    tests_changed: bool = False  # as of its last command


def flags(**given):
    pairs = ((f"--{name.replace('_', '-')}", value) for name, value in given.items() if value)
    return [word for pair in pairs for word in pair]


class Commands(RuleBasedStateMachine):
    def __init__(self, upsolve, server):
        super().__init__()
        self._folder = tempfile.TemporaryDirectory()
        self.folder, self._upsolve, self.url = Path(self._folder.name), upsolve, server.url
        self.rows = {id: Row() for id in "abc"}
        self.runs = {}
        self.served = defaultdict(list)  # by id and wording, each conversation's answers
        self.needed = Counter()  # by those and the sample, the most replies that a run needed
        self.places, self.faults = {}, []  # where each reply stands, by its serial number
        server.respond = self.respond

    def teardown(self):
        self._folder.cleanup()

    def upsolve(self, *words, db="upsolve.db"):
        return self._upsolve(*words, "--db", self.folder / db, "--json")

    def respond(self, request):
        id, wording = re.search(r"# (\w) (\d)", request.messages[0]).groups()
        conversations = self.served[id, int(wording)]
        earlier = [self.places[text.split()[1]] for text in request.messages[1::2]]
        if not earlier:
            conversations.append([])
        conversation = earlier[-1][0] if earlier else conversations[-1]
        if earlier and earlier[-1][1] != len(conversation):
            self.faults.append(f"a repair of {id} was bought again")
        conversation.append(answer := self.random.randrange(2))
        self.places[serial := str(len(self.places))] = conversation, len(conversation)
        return f"Reply {serial} [ANSWER]{answer}[/ANSWER]"

    def write_data(self):
        rows = (
            {"id": id, "code": f"def f():  # {id} {row.wording}\n    return g()", "input": ""}
            | {"output": str(row.expected)}
            for id, row in self.rows.items()
        )
        self.data = write_lines(self.folder / "data.jsonl", rows)

    @initialize(seed=st.integers(0, 99))
    def begin(self, seed):
        self.random = random.Random(seed)
        self.write_data()

    @rule(id=IDS, edit=st.sampled_from(["reword", "retest", "remove or add"]))
    def edit_data(self, id, edit):
        """Each edit is undone by doing it again."""
        if id not in self.rows:
            self.rows[id] = Row()
        elif edit == "reword":
            self.rows[id].wording ^= 1
        elif edit == "retest":
            self.rows[id].expected ^= 1
        elif len(self.rows) > 1:
            del self.rows[id]
        self.write_data()

    @rule(limit=st.none() | COUNTS, samples=COUNTS, attempts=COUNTS, factor=FACTORS)
    def run(self, limit, samples, attempts, factor):
        options = flags(limit=limit, samples=samples, attempts=attempts, time_factor=factor)
        model = "--model", "m", "--base-url", self.url, "--concurrency", 1
        ran = self.upsolve("run", "cruxeval-output", "--data", self.data, *model, *options)
        assert ran.status == 0, ran.err
        run = self.runs.setdefault(ran.json["run"], ModelRun())
        for id, held in run.problems.items():
            assert held.wording == self.rows.get(id, held).wording, (
                "it continued on another statement"
            )
        ids = list(self.rows)[:limit]
        for id in ids:
            run.problems.setdefault(id, Held(self.rows[id].wording))
        self.judge(run, ids, factor)
        self.ask(run, ids, samples, attempts)
        self.check_advice(ran)

    @precondition(lambda self: self.runs)
    @rule(pick=PICKS, only=st.none() | IDS, samples=st.none() | COUNTS, attempts=st.none() | COUNTS)
    def resume(self, pick, only, samples, attempts):
        if done := self.again("resume", pick, only, None, samples=samples, attempts=attempts):
            ran, run, ids = done
            self.ask(run, ids, samples, attempts)
            assert only or samples or not ran.json["missing"]
            self.check_advice(ran)

    @precondition(lambda self: self.runs)
    @rule(pick=PICKS, only=st.none() | IDS, factor=st.none() | FACTORS)
    def rejudge(self, pick, only, factor):
        if done := self.again("rejudge", pick, only, factor):
            ran, run, ids = done
            assert ran.json["rejudged"] == sum(sum(run.problems[id].replies) for id in ids)
            self.check_advice(ran)

    @precondition(lambda self: self.runs)
    @rule(pick=PICKS, suffix=st.sampled_from(["jsonl", "csv"]))
    def export_and_import(self, pick, suffix):
        number, path = self.pick(pick), self.folder / f"run.{suffix}"
        assert self.upsolve("export", number, "--out", path).status == 0
        self.check(self.upsolve("import", path, db="imports.db").json, self.runs[number])

    def pick(self, pick):
        return list(self.runs)[pick % len(self.runs)]

    def again(self, command, pick, only, factor, **counts):
        number = self.pick(pick)
        run = self.runs[number]
        ran = self.upsolve(command, number, *flags(problems=only, time_factor=factor, **counts))
        if run.problems.keys().isdisjoint(self.rows) or only not in (None, *run.problems):
            assert ran.status == 2
            return None
        assert ran.status == 0, ran.err
        ids = [only] if only else list(run.problems)
        self.judge(run, ids, factor or run.factor)
        return ran, run, ids

    def judge(self, run, ids, factor):
        run.factor = factor
        for id in ids:
            held, row = run.problems[id], self.rows.get(id)
            held.factor = factor
            if row and row.wording == held.wording:
                held.expected = row.expected
        run.tests_changed = any(
            self.rows.get(id) == Row(held.wording, held.expected ^ 1)
            for id, held in run.problems.items()
        )

    def ask(self, run, ids, samples, attempts):
        for id in ids:
            held = run.problems[id]
            held.attempts = max(held.attempts, attempts or 1)
            while len(held.allowed) < (samples or 0):
                held.allowed.append(attempts or held.attempts)
                held.replies.append(0)
            for number, answers in enumerate(self.served[id, held.wording][: len(held.allowed)]):
                if number < (samples or len(held.allowed)):
                    held.allowed[number] = max(held.allowed[number], attempts or 1)
                    needed = self.solved_at(answers, held) or held.allowed[number]
                    key = id, held.wording, number
                    self.needed[key] = max(self.needed[key], min(needed, held.allowed[number]))
                held.replies[number] = min(len(answers), held.allowed[number])

    @staticmethod
    def solved_at(answers, held):
        return answers.index(held.expected) + 1 if held.expected in answers else None

    def check_advice(self, ran):
        advice = f"Continue with: upsolve resume {ran.json['run']} "
        assert (advice in ran.err) == bool(ran.json["missing"])

    @invariant()
    def exactly_the_replies_that_were_needed_are_bought(self):
        bought = {
            (*key, number): len(answers)
            for key, conversations in self.served.items()
            for number, answers in enumerate(conversations)
        }
        assert (bought, self.faults) == (self.needed, [])

    @precondition(lambda self: self.runs)
    @invariant()
    def every_run_has_the_scores_of_the_replies_served(self):
        listed = self.upsolve("list").json["runs"]
        for summary, run in zip(listed, self.runs.values(), strict=True):
            self.check(summary, run)

    def check(self, summary, run):
        solved_at, missing = {}, 0
        for id, held in run.problems.items():
            samples = zip(self.served[id, held.wording], held.replies, strict=False)
            solved_at[id] = [self.solved_at(answers[:had], held) for answers, had in samples]
            samples = zip(solved_at[id], held.replies, held.allowed, strict=True)
            missing += sum(not at and had < allowed for at, had, allowed in samples)
        verdicts = Counter("AC" if at else "WA" for ats in solved_at.values() for at in ats)
        assert (summary["verdicts"], summary["missing"]) == (verdicts, missing)
        counts = {len(held.allowed) for held in run.problems.values()}
        allowed = {allowed for held in run.problems.values() for allowed in held.allowed}
        for name, k in (("pass@1", 1), (f"refine@{min(allowed)}", min(allowed))):
            shares = [fmean(bool(at and at <= k) for at in ats) for ats in solved_at.values()]
            if k == 1 or not missing:
                assert summary["scores"][name] == pytest.approx(fmean(shares)), name
        has_usual_limits = all(held.factor == 1 for held in run.problems.values())
        assert summary["comparable"] == (has_usual_limits and not run.tests_changed)
        noted = any("differ in their chances" in note for note in summary["notes"])
        assert noted == (len(counts) > 1 or len(allowed) > 1)


def test_any_sequence_of_commands_gives_true_numbers(upsolve, server):
    run_state_machine_as_test(
        lambda: Commands(upsolve, server),
        settings=settings(
            max_examples=300 if LONG else 15,
            stateful_step_count=30 if LONG else 15,
            suppress_health_check=list(HealthCheck),
        ),
    )
