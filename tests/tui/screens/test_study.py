"""Studies in the app, and what the scoreboard says of several samples."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from screens import opened
from stored import stored

from upsolve.data.command_options import CommandOptions
from upsolve.data.runs import Judgement
from upsolve.data.verdicts import Result, Verdict
from upsolve.engine.runs import housekeeping
from upsolve.engine.runs.selection import show_chosen
from upsolve.engine.scores import scorecard
from upsolve.engine.scores.pivot import pivot
from upsolve.engine.views.scoreboard import Scoreboard
from upsolve.store import Store
from upsolve.tui.drawing.cells import LEGEND, legend_lines
from upsolve.tui.drawing.colours import _DARK


@pytest.fixture
def study(db):
    with Store(db, create=True) as store:
        for benchmark in "contest", "humaneval":
            for temperature, marks in (0.0, ["AC", "AC"]), (0.8, ["AC", "WA"]):
                chosen = {"benchmark": benchmark, "temperature": temperature}
                run = stored(store, {"A": marks}, "[b]m", settings=chosen, samples=2)
                with store.writing():
                    store.runs.set_study(run.id, "paper")
    return db


async def test_a_study_has_a_board_whose_cells_open_runs(study):
    async with opened(study, size=(80, 24)) as person:
        await person.sees("paper  4 runs", "[b]m t=0.8")
        await person.press("enter")
        await person.sees("by benchmark · finished", "100.0%", "50.0%")
        await person.press("v right")
        await person.sees("by temperature", "Run 2 · [b]m t=0.8 · contest")
        await person.press("enter")
        await person.sees("1/2", "1 of 2 samples solved")
        await person.press("escape v b")
        await person.sees("1 100.0% [b]m t=0 ", "2  50.0% [b]m t=0.8")


async def test_runs_are_renamed_tagged_and_deleted_on_home(study):
    async with opened(study) as person:
        await person.press("down N x enter")
        await person.sees("It is now x.")
        await person.press("T t comma u enter")
        await person.sees("Tagged 1 run.")
        await person.press("down D")
        await person.sees("Deleting run 3 ([b]m t=0) removes 2 paid replies")
        await person.press("enter D down enter")
        await person.sees("Deleted 1 run.", "paper  3 runs")
        runs = person.app.store.runs.all()
        assert [(run.id, run.renamed, run.tags) for run in runs[1:]] == [
            (2, "", ()),
            (4, "x", ("t", "u")),
        ]


async def test_a_deleted_run_leaves_a_board_that_is_being_watched(study):
    async with opened(study, [1, 2]) as person:
        await person.sees("t=0.8")
        with Store(study) as store:
            housekeeping.delete(store, [store.runs.get(2)])
        await person.until(lambda: "t=0.8" not in person.screen)
        assert person.app.screen.runs() == [1]


async def test_a_choice_of_problems_holds_until_home(db):
    with Store(db, create=True) as store:
        run = stored(store, {"A": ["AC"], "B": ["WA"], "C": ["WA"]})
    async with opened(db, [1]) as person:
        show_chosen(person.app.store, [run], CommandOptions(exclude=("C",)))
        await person.press("s")
        await person.sees("chosen problems only", "50.0%")
        await person.press("escape escape D")
        await person.sees("removes 3 paid replies")


async def test_no_export_replaces_the_database(study):
    async with opened(study, [1], broken=True) as person:
        await person.press("e down down down down down enter")
        await person.sees("Export as latex")
        person.app.screen.query_one("Input").value = str(study)
        await person.press("enter enter")
        await person.sees("would overwrite")


def test_an_agent_shares_its_models_row_in_a_table_by_agent(db):
    with Store(db, create=True) as store:
        runs = [
            stored(store, {"A": ["AC"]}),
            stored(store, {"A": []}, "m agent", settings={"model": "m", "agent": True}),
        ]
        assert pivot([scorecard(store, run) for run in runs], "agent").rows == ["m"]


async def test_at_80_by_24_no_problem_is_off_screen_while_there_is_room(db):
    with Store(db, create=True) as store:
        stored(store, {f"P{n}": ["WA"] for n in range(300)})
    async with opened(db, [1], (80, 24)) as person:
        await person.until(lambda: sum(line.count("WA") for line in person.lines) == 300)


MARKS = st.sampled_from(["AC", "WA AC", "WA WA", "WA", "", "API", "TLE API"])


@settings(max_examples=25, deadline=None)
@given(
    st.lists(st.lists(MARKS, min_size=3, max_size=3), min_size=1, max_size=4), st.integers(30, 90)
)
def test_the_headline_is_the_runs_score_and_the_legend_is_whole(tmp_path_factory, problems, width):
    with Store(tmp_path_factory.mktemp("db") / "db", create=True) as store:
        run = stored(
            store, {f"P{n}": marks for n, marks in enumerate(problems)}, samples=3, attempts=2
        )
        (board := Scoreboard(store, [run.id])).refresh()
        metric = scorecard(store, run).metric("pass@1")
    assert board.headline_of(board.rows[0]) == (metric and pytest.approx(metric.value))
    lines = [line.plain for line in legend_lines(board, width, _DARK)]
    assert max(map(len, lines)) <= width
    assert any(f"2/5 {LEGEND['2/5']}" in line for line in lines)


def test_points_of_unfinished_samples_never_add_up_to_more_than_all(db):
    about = {id: {"max_score": 100.0} for id in "AB"}
    with Store(db, create=True) as store:
        run = stored(store, {"A": ["AC"], "B": ["WA"]}, about=about, attempts=3)
        [sample] = store.samples.of_problem(run.id, "B")
        result = Result(Verdict.WA, score=50.0, max_score=100.0)
        store.judgements.add(sample, 1, Judgement(code="", language="", result=result, feedback=""))
        (board := Scoreboard(store, [run.id])).refresh()
    assert board.headline_of(board.rows[0]) == 0.75
