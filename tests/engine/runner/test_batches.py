"""Runs through both batch APIs: rounds, kills, failures, the budget and cancelling."""

import signal
from collections import Counter

import pytest
from helpers import LONG, RIGHT, WRONG, fenced, read_lines, spawn, wait_until
from msgspec.structs import replace
from server import run_call, submit_call
from tenacity import wait_none
from wire import OVERLOAD, RATE_LIMIT, TOO_LONG, Fails, Says

from upsolve.engine.models.batch_apis import AnthropicBatches, OpenAIBatches
from upsolve.engine.runner.control import Action, request
from upsolve.engine.runs.create import start_run
from upsolve.engine.runs.options import read_options
from upsolve.engine.views.batches import at_provider
from upsolve.store import Store

BATCH = "--batch", "--poll", 0.02
both = pytest.mark.parametrize("api", ["responses", "messages"])


@pytest.fixture(autouse=True)
def no_waits(monkeypatch):
    monkeypatch.setattr("upsolve.engine.models.client._BACKOFF", wait_none())
    monkeypatch.setattr("upsolve.engine.runner.batcher.ARRIVAL_S", 0.05)


@pytest.fixture
def left_running(provider, sums, db):
    """Submits one batch, and stops as Ctrl-C does."""

    def call(api, **more):
        provider.holds = True
        given = {"data": sums, "language": "python", "model": "m", "base_url": provider.url}
        runner = start_run("contest", read_options(**given, api=api, batch=True, poll=0.02, **more))
        runner.start()
        wait_until(lambda: provider.batches)
        runner.stop()
        runner.wait()
        provider.holds = False

    return call


def sizes(provider):
    return [len(batch.rows) for batch in provider.batches]


def times_asked(provider):
    return Counter((asked.problem, asked.turn) for asked in provider.asked)


@pytest.mark.parametrize("api", ["chat", "responses", "messages"])
def test_a_repair_and_an_agent_advance_in_rounds(enter, provider, api):
    replies = {"a": [RIGHT], "b": [WRONG, RIGHT], "c": [WRONG, WRONG, WRONG]}
    provider.respond = lambda asked: "\u2028" + fenced(replies[asked.problem][asked.turn - 1])
    ran = enter("--api", api, *BATCH, "--attempts", 3)
    assert (ran.status, ran.json["verdicts"], sizes(provider)) == (0, {"AC": 2, "WA": 1}, [3, 2, 1])
    assert enter("--api", api, "--attempts", 3).json["run"] == 1
    provider.play_turns(Says(calls=[run_call(RIGHT)]), Says(calls=[submit_call(RIGHT)]))
    ran = enter("--api", api, *BATCH, "--agent")
    assert (ran.status, ran.json["verdicts"], sizes(provider)[3:]) == (0, {"AC": 3}, [3, 3])
    assert all(asked.batch for asked in provider.asked) and not provider.files


@both
def test_a_kill_at_any_step_repeats_and_loses_no_row(enter, upsolve, provider, db, tmp_path, api):
    """Each process is killed one step further on. The account has a stranger's batches too."""
    provider.play_turns(*[fenced(WRONG)] * 2, fenced(RIGHT))
    steps = ["before create", "after create"]
    if LONG:
        steps = ["after upload"] * (api == "responses") + [*steps, "after look", "after download"]
    command = enter.command("--api", api, *BATCH, "--attempts", 3)

    def on(event):
        if event == "after create":  # others of the same size, newer than ours
            for _ in range(2):
                ours = provider.batches[-1]
                rows = {f"other-{n}": asked for n, asked in enumerate(ours.rows.values())}
                fields = ours.fields and ours.fields | {"metadata": None, "input_file_id": "other"}
                provider.batches.append(type(ours)(f"{ours.id}x", rows, fields))
        if steps and event == steps[0]:
            process.kill()
            process.wait()
            return Fails(500, steps.pop(0))
        return None

    provider.on = on
    for _ in list(steps):
        process = spawn(*command)
        assert process.wait(120) == -signal.SIGKILL, process.communicate()
        process.communicate()
        with Store(db) as store, store.writing():  # so that none waits for a late arrival
            for batch in at_provider(store, 1):
                store.batches.save(replace(batch, submitted_at=1.0))
    ran = upsolve("resume", "--results", results := tmp_path / "results.jsonl", "--json")
    assert (ran.status, ran.json["tokens"]) == (0, 9 * 120)
    assert [(line["verdict"], line["attempts"]) for line in read_lines(results)] == [("AC", 3)] * 3
    assert times_asked(provider) == {(id, turn): 1 for id in "abc" for turn in (1, 2, 3)}


@both
def test_a_kill_part_way_through_collection_keeps_each_reply_once(
    enter, upsolve, provider, db, api
):
    process = spawn(*enter.command("--api", api, *BATCH, "--samples", 100, "--no-judge"))
    wait_until(lambda: provider.batches)
    with Store(db) as store:
        wait_until(lambda: store.replies.stats(1).replies)
        process.kill()
        process.communicate()
    ran = upsolve("resume", "--no-judge", "--json")
    assert (ran.json["spend"]["replies"], sizes(provider)) == (300, [300])


@both
@pytest.mark.parametrize(
    ("event", "failure"),
    [("after create", OVERLOAD), ("before create", OVERLOAD), ("before create", RATE_LIMIT)],
)
def test_a_failed_submission_is_repeated_only_if_it_never_arrived(
    enter, provider, api, event, failure
):
    failures = {event: failure, "before look": OVERLOAD, "before download": OVERLOAD}
    provider.on = lambda event: failures.pop(event, None)
    ran = enter("--api", api, *BATCH, "--attempts", 1)
    assert (ran.status, sizes(provider), failures) == (0, [3], {})


@both
@pytest.mark.parametrize("failure", [Fails(401, "Bad key."), OVERLOAD])
def test_a_batch_that_is_never_taken_stops_the_run(enter, provider, api, failure):
    provider.on = lambda event: failure if event == "before create" else None
    ran = enter("--api", api, *BATCH, "--retries", 1)
    assert ran.status == 1 and failure.message in ran.err and "batches" not in ran.json


@both
def test_expired_and_failed_rows_are_faults_that_a_live_run_asks_again(
    enter, upsolve, provider, api
):
    provider.respond = lambda asked: {"a": fenced(RIGHT), "b": None, "c": OVERLOAD}[asked.problem]
    ran = enter("--api", api, *BATCH)
    assert (ran.status, ran.json["verdicts"]) == (1, {"AC": 1, "API": 2}) and "expired" in ran.err
    assert upsolve("resume").status == 1 and sizes(provider) == [3, 2]
    provider.reply_with(fenced(RIGHT))
    assert upsolve("resume", "--no-batch", "--json").json["verdicts"] == {"AC": 3}
    assert [asked.batch for asked in provider.asked] == [True] * 5 + [False] * 2


@both
def test_rejected_rows_follow_the_rules_of_live_ones(enter, provider, api):
    def respond(asked):
        if asked.problem == "a":
            return [fenced(WRONG), fenced(WRONG), TOO_LONG][asked.turn - 1]
        return TOO_LONG if asked.problem == "b" else Fails(400, "Something else.")

    provider.respond = respond
    ran = enter("--api", api, *BATCH, "--attempts", 3)
    assert ran.json["verdicts"] == {"WA": 1, "NOCODE": 1, "API": 1}
    assert [asked.turn for asked in provider.asked if asked.problem == "a"] == [1, 2, 3, 2]
    provider.reply_with(Fails(400, "Unsupported parameter: stop"))
    assert "stop" in enter("--api", api, *BATCH, "--stop", "END").json["stopped"]


@both
def test_batches_are_split_at_the_providers_limits(enter, provider, monkeypatch, api):
    kind = AnthropicBatches if api == "messages" else OpenAIBatches
    command = "--api", api, *BATCH, "--attempts", 1, "--samples", 3, "--new", "--no-judge"
    with monkeypatch.context() as patch:
        patch.setattr(kind, "max_rows", 4)
        assert enter(*command).status == 0 and sizes(provider) == [4, 4, 1]
        patch.setattr(kind, "max_bytes", 100)
        assert enter(*command).status == 0 and sizes(provider)[3:] == [1] * 9
    provider.most_rows = 3  # which only the provider knows
    assert enter(*command).json["spend"]["replies"] == 9 and len(provider.asked) == 27


def test_the_budget_holds_before_a_batch_is_sent(enter, provider):
    provider.reply_with(Says("No code.", tokens=(100, 0, 0, 5000)))
    ran = enter(*BATCH, "--budget", 10_000)
    assert (ran.status, sizes(provider)) == (1, []) and "without --max-tokens" in ran.err
    ran = enter(*BATCH, "--budget", 14_000, "--max-tokens", 5000)
    assert (ran.status, sizes(provider), ran.json["tokens"]) == (1, [1, 1], 10_200)


@pytest.mark.parametrize("more", [BATCH, ["--no-batch", "--poll", 0.02]])
def test_an_earlier_commands_batch_counts_against_the_budget(enter, provider, left_running, more):
    provider.reply_with(Says("No code.", tokens=(100, 0, 0, 5000)))
    left_running("chat", max_tokens=5000)
    ran = enter(*more, "--max-tokens", 5000, "--samples", 2, "--budget", 16_000)
    assert (ran.status, ran.json["tokens"], len(provider.asked)) == (1, 15_300, 3)


def test_a_run_that_waits_for_the_budget_of_a_batch_can_be_stopped(provider, sums, left_running):
    left_running("chat", max_tokens=5000)
    provider.holds = True
    given = {"data": sums, "language": "python", "model": "m", "base_url": provider.url}
    runner = start_run("contest", read_options(**given, max_tokens=5000, samples=2, budget=16_000))
    runner.start()
    wait_until(lambda: runner.active_runs[0].asking)
    runner.stop()
    assert runner.wait(60) and len(provider.asked) == 3
    runner.check()


def test_a_row_that_is_too_long_costs_no_other_row(enter, provider, monkeypatch):
    monkeypatch.setattr("upsolve.engine.models.batch_apis.MAX_JSON_BYTES", 10_000)
    provider.respond = lambda asked: fenced(RIGHT) + "x" * 30_000 * (asked.problem == "b")
    assert enter(*BATCH).json["verdicts"] == {"AC": 2, "API": 1}


def test_ctrl_c_leaves_the_batch_running_and_a_live_command_collects_it(enter, provider):
    provider.holds = True
    provider.reply_with(fenced(RIGHT))
    process = spawn(*enter.command(*BATCH))
    assert any("batch batch_0: in progress, 0 of 3 done, age" in line for line in process.stderr)
    process.send_signal(signal.SIGINT)
    out, err = process.communicate()
    assert process.returncode == 130 and provider.batches[0].results is None
    assert "upsolve resume 1" in err and "upsolve cancel 1" in err and '"in_progress"' in out
    provider.holds = False
    ran = enter("--samples", 2)
    assert (ran.status, ran.json["verdicts"], len(provider.asked)) == (0, {"AC": 6}, 6)


@both
def test_cancelling_keeps_what_was_finished(upsolve, provider, left_running, api):
    left_running(api)
    provider.holds = True
    provider.respond = lambda asked: {"a": fenced(RIGHT), "b": fenced(WRONG)}.get(asked.problem)
    ran = upsolve("cancel", "--json")
    assert (ran.status, ran.json["verdicts"], sizes(provider)) == (
        0,
        {"AC": 1, "WA": 1, "API": 1},
        [3],
    )
    assert "was cancelled" in ran.err and "no batch to cancel" in upsolve("cancel").err


def test_a_batch_that_the_provider_lacks_is_given_up_only_on_request(
    upsolve, provider, left_running
):
    left_running("chat")
    provider.batches.clear()
    ran = upsolve("resume")
    assert (ran.status, provider.batches) == (1, []) and "upsolve cancel 1" in ran.err
    assert upsolve("cancel", "--json").json["verdicts"] == {"API": 3}


def test_a_download_that_ends_early_is_made_again(enter, provider):
    answers = ['{"custom_id": "cut sho']
    provider.on = lambda event: answers.pop() if event == "after download" and answers else None
    assert (enter(*BATCH, "--attempts", 1).status, sizes(provider)) == (0, [3])


def test_a_merge_carries_a_running_batch_along(upsolve, provider, left_running, db, tmp_path):
    provider.reply_with(fenced(RIGHT))
    left_running("messages")
    for _ in range(2):
        upsolve("merge", db, "--db", whole := tmp_path / "whole.db")
        ran = upsolve("resume", 1, "--db", whole, "--json")
        assert (ran.json["verdicts"], sizes(provider)) == ({"AC": 3}, [3])
        assert "batches" not in ran.json


def test_a_rejudge_during_a_batch_neither_repeats_nor_loses_its_rows(upsolve, provider, sums, db):
    """The second round is held until the first round's verdicts have been made again."""
    provider.play_turns(fenced(WRONG), fenced(RIGHT))
    provider.on = lambda event: setattr(provider, "holds", len(provider.batches) > 1)
    given = {"data": sums, "language": "python", "model": "m", "base_url": provider.url}
    runner = start_run("contest", read_options(**given, batch=True, poll=0.02))
    runner.start()
    with Store(db) as store:
        wait_until(lambda: len(provider.batches) > 1)
        before = store.judgements.last_event()
        request(store, 1, Action.REJUDGE)
        wait_until(lambda: store.judgements.last_event() > before)
        provider.end(provider.batches[1])
        runner.wait()
        assert [sample.verdicts for sample in store.samples.of_run(1)] == [("WA", "AC")] * 3
    assert sizes(provider) == [3, 3]


def test_two_models_share_a_budget_and_an_account(enter, provider):
    provider.reply_with(Says(fenced(RIGHT), tokens=(100, 0, 0, 100)))
    more = "--model", "n", "--api", "messages", "--max-tokens", 100, "--budget", 6000
    ran = enter(*BATCH, *more, "--until-solved", "--samples", 2)
    assert [run["verdicts"] for run in ran.json["runs"]] == [{"AC": 3}] * 2
    assert len(provider.asked) == 6


def test_leaving_out_batch_finishes_anthropics_run_in_its_own_api(enter, provider):
    provider.reply_with(fenced(RIGHT))
    more, model = ("--limit", 1, "--api-key", "key"), "anthropic:m"
    assert enter(*more, *BATCH, model=model).json["run"] == 1
    assert (enter(*more, "--samples", 2, model=model).json["run"], len(provider.asked)) == (1, 2)
    assert enter(*more, "--api", "chat", model=model).json["run"] == 2
    assert enter(*more, model=model).json["run"] == 2
    assert "is not continued" in enter(*more, *BATCH, model=model).err
