"""Whose fault an error is: the probes, in other words too, and what follows for the run."""

import json

import pytest
from helpers import FIXTURES, LONG, RIGHT, fenced, read_lines, sum_row, write_lines
from hypothesis import given
from hypothesis import strategies as st
from server import Raw, delta, error, events

from upsolve.engine.models import client
from upsolve.engine.models.base import (
    Cause,
    FatalProviderError,
    Rejected,
    RequestFailed,
    RetryableError,
)
from upsolve.engine.models.failures import error_for

CASES = read_lines(FIXTURES / "probes/servers.jsonl")
TOO_LONG = error(400, "The input (61709 tokens) is longer than the model's context length.")
CONTEXT = "maximum context length is 4,096 tokens"
UNFAMILIAR = error(400, "E4711: request not eligible")
# Words that no rule was written for.
REWORDINGS = {
    "vllm-cap-fills-context": "Window overflow: 212 + 6048 is more than this deployment holds.",
    "groq-413-allowance": "Your plan allows 8000 a minute, and this call needs 32980.",
    "anthropic-temperature-refused": "This model has a fixed temperature.",
    "azure-cap-reached-as-400": "Generation hit its ceiling before any answer.",
    "llamacpp-shared-cache": "context length exceeded: all slots are in use",
}


@pytest.fixture(autouse=True)
def no_backoff(monkeypatch):
    monkeypatch.setattr(client, "_BACKOFF", lambda _: 0.001)


def problem_of(request):
    return request.messages[0].split("<")[1].split(">")[0]


def reworded(case, response):
    if response["status"] == 200:
        body = response["body"].replace("network_error", "upstream_reset")
        return response | {"body": body.replace("content_filter: RECITATION", "copyright")}
    if "metadata" in response["body"] and case["case"] == "openrouter-upstream-error":
        return response | {"body": response["body"].replace("Unsupported parameter:", "Sorry,")}
    words = REWORDINGS.get(case["case"], "We could not process that one.")
    return response | {"body": json.dumps({"error": {"message": words}})}


def unstreamed(response):
    """The same reply as one completion."""
    if response["status"] != 200:
        return response
    lines = response["body"].split("\n\n")
    chunks = [json.loads(line[6:]) for line in lines if line.startswith("data: {")]
    message = {}
    for chunk in chunks:
        for name, value in chunk["choices"][0]["delta"].items():
            is_text = name in ("content", "reasoning_content")
            message[name] = message.get(name, "") + value if is_text else value
    choice = {"message": message, "finish_reason": chunks[-1]["choices"][0]["finish_reason"]}
    body = {"choices": [choice], "usage": chunks[-1].get("usage")}
    return {"status": 200, "headers": {}, "body": json.dumps(body)}


@pytest.mark.parametrize(
    ("reword", "stream"),
    [
        (False, "--stream"),
        (True, "--no-stream"),
        *[(True, "--stream"), (False, "--no-stream")] * LONG,
    ],
)
@pytest.mark.parametrize("case", CASES, ids=[case["case"] for case in CASES])
def test_probe(play, server, tmp_path, case, reword, stream):
    responses = [reworded(case, given) if reword else given for given in case["responses"]]
    responses = responses if stream == "--stream" else list(map(unstreamed, responses))
    series = {"a": list(responses), "b": list(responses) if case.get("all") else None}

    def respond(request):
        if not (left := series[problem_of(request)]):
            return fenced(RIGHT)
        response = left.pop(0) if len(left) > 1 else left[0]
        body = response["body"].replace("SOLUTION", json.dumps(fenced(RIGHT))[1:-1])
        return Raw(response["status"], body, response["headers"])

    server.respond = respond
    flags = "--limit", 2, "--attempts", 1, "--retries", 2, "--concurrency", 1, "--workers", 1
    ran = play(*flags, *case["args"], stream, "--results", tmp_path / "results")
    first, second = (line["verdict"] for line in read_lines(tmp_path / "results"))
    expect = case["expect"]
    assert first in expect["first"] and second in expect["second"] and ran.status in expect["exit"]
    assert (ran.status == 0) == {first, second}.isdisjoint({"API", None})
    assert None not in (first, second) or expect["says"] in ran.err


@pytest.mark.parametrize(
    ("words", "cap", "cause"),
    [
        (f"{CONTEXT} (212 in the messages, 4000 in the completion)", 4000, Cause.CAP),
        (f"{CONTEXT} (5000 in the messages, 99 in the completion)", 99, Cause.TOO_LONG),
        (f"{CONTEXT} (200 of text input, 9,000 in the output)", None, Cause.CAP),
        (f"{CONTEXT}. Your messages resulted in 9000 tokens", 99, Cause.TOO_LONG),
        ("input and `max_tokens` exceed context limit: 198000 + 9000 > 200000", 9000, Cause.CAP),
        ("`inputs` tokens + `max_new_tokens` <= 4096: 5000 `inputs` tokens", 9, Cause.TOO_LONG),
        ("prompt is too long: 250000 tokens > 200000 maximum", 9000, Cause.TOO_LONG),
        ("context window exceeded", 9000, Cause.CAP),
        ("context window exceeded", None, Cause.TOO_LONG),
        ("max_tokens is too large: 99999", 99999, Cause.CAP),
        ("The prompt exceeds the maximum of your tier", None, Cause.ALLOWANCE),
    ],
)
def test_too_long_is_the_prompts_own_only_if_it_cannot_fit_alone(words, cap, cause):
    assert error_for(400, {"error": {"message": words}}, {}, cap).cause is cause


def test_a_request_above_the_rate_limit_is_not_waited_for():
    words = "Request too large for m on tokens per min (TPM): Limit 30000, Requested 41000."
    rejection = error_for(429, {"message": words}, {}, 40000)
    assert rejection.cause is Cause.ALLOWANCE and "--max-tokens" in str(rejection)


def test_geminis_wait_is_read_from_the_body():
    details = [
        {"@type": "google.rpc.QuotaFailure", "violations": [{"quotaId": "RequestsPerMinute"}]},
        {"@type": "google.rpc.RetryInfo", "retryDelay": "45.8s"},
    ]
    failure = error_for(429, [{"error": {"code": 429, "message": "Quota", "details": details}}], {})
    assert isinstance(failure, RetryableError) and failure.wait_s == 45.8


def test_words_of_an_echoed_prompt_decide_nothing():
    body = {"message": "Nope", "metadata": {"input": "maximum context length, flagged"}}
    assert error_for(400, body, {}).cause is Cause.UNKNOWN


KEYS = st.sampled_from(["error", "message", "code", "details", "metadata", "raw", "violations"])
BODIES = st.recursive(
    st.none() | st.integers() | st.text() | st.just("9" * 5000 + " input tokens, exceeds context"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
)


@given(st.none() | st.integers(300, 599), BODIES)
def test_any_body_is_classified_and_none_is_scored_by_default(status, body):
    failure = error_for(status, body, {}, 100)
    assert isinstance(failure, RequestFailed | FatalProviderError)
    assert not (isinstance(failure, Rejected) and failure.outcome)


@pytest.fixture
def many(sums):
    write_lines(sums, [sum_row(f"p{number}") for number in range(40)])


@pytest.mark.parametrize("rejection", [TOO_LONG, UNFAMILIAR, error(400, "flagged")])
@pytest.mark.parametrize("concurrency", [1, 4])
def test_a_run_stops_unscored_when_every_prompt_is_rejected(
    play, server, many, rejection, concurrency
):
    server.reply_with(rejection)
    ran = play("--concurrency", concurrency)
    assert (ran.status, ran.json["state"], ran.json["scores"]) == (1, "stopped", {})
    assert "NOCODE" not in ran.json["verdicts"] and 8 <= len(server.requests) < 8 + concurrency


def test_a_resume_gets_past_the_prompts_that_stopped_it(play, upsolve, server, many):
    server.respond = lambda request: TOO_LONG if int(problem_of(request)[1:]) < 9 else fenced(RIGHT)
    assert play("--concurrency", 1).json["state"] == "stopped"
    ran = upsolve("resume", "--json")
    assert (ran.status, ran.json["verdicts"]) == (0, {"AC": 31, "NOCODE": 9})
    assert ran.json["tokens"] == 31 * 15


def test_a_slow_reply_in_flight_keeps_quick_rejections_from_stopping_the_run(play, server, many):
    slow = events(delta(content=fenced(RIGHT)), delta("stop"), pause_s=0.3)
    server.respond = lambda request: slow if problem_of(request) == "p0" else TOO_LONG
    ran = play("--concurrency", 4)
    assert (ran.status, ran.json["verdicts"]) == (0, {"AC": 1, "NOCODE": 39})
    assert len(server.requests) == 40


@pytest.mark.parametrize("failure", [UNFAMILIAR, error(403, "No."), error(500, "oops")])
def test_one_prompts_many_samples_never_stop_the_others(play, server, failure):
    server.respond = lambda request: failure if problem_of(request) == "a" else fenced(RIGHT)
    ran = play("--samples", 25, "--retries", 0, "--concurrency", 1)
    assert (ran.status, ran.json["verdicts"]) == (1, {"AC": 50, "API": 25})


def test_a_prompt_left_with_no_room_by_the_cap_is_never_final(play, server):
    full = error(400, "maximum context length is 900 tokens (200 in the messages, 800 in the rest)")
    server.respond = lambda request: full if problem_of(request) == "c" else fenced(RIGHT)
    ran = play("--max-tokens", 800)
    assert ran.json["verdicts"] == {"AC": 2, "API": 1} and "--max-tokens" in ran.err
