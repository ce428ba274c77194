"""Costs that nobody typed in."""

import json

import genai_prices
import pytest
import wire
from helpers import RIGHT, WRONG, fenced, read_lines
from server import delta, events, submit_call
from wire import TOO_LONG, Says

from upsolve.data.config import ExecutionOptions, RunConfig
from upsolve.data.messages import assistant
from upsolve.data.runs import Reply
from upsolve.engine.models.pricing import price_table, priced

USAGES = {"a": (9000, 6000, 2000, 700), "b": (600_000, 100_000, 0, 900), "c": (50, 0, 0, 5)}
MODELS = [
    ("openai:gpt-6-luna", "chat", "chat"),
    ("openai:gpt-6-luna", "responses", "responses"),
    ("anthropic:claude-haiku-5-5", "messages", "default"),
]


def by_the_library(model, api, flavor, tokens, batch=False):
    """Its own reading of the body, and its own calculation."""
    provider, name = model.split(":")
    body = wire.whole(api, Says("x", tokens=tokens), "", 1) | {"model": name}
    usage = genai_prices.extract_usage(body, provider_id=provider, api_flavor=flavor).usage
    context = {"processing": "batch"} if batch else None
    price = genai_prices.calc_price(usage, name, provider_id=provider, price_context=context)
    return float(price.total_price)


def table(model, url="", **config):
    return price_table(
        RunConfig(benchmark="", model=model, **config), ExecutionOptions(base_url=url)
    )


@pytest.mark.parametrize("batch", [False, True])
@pytest.mark.parametrize(("model", "api", "flavor"), MODELS)
def test_costs_agree_with_genai_prices(enter, upsolve, provider, model, api, flavor, batch):
    provider.respond = lambda asked: Says("No code.", tokens=USAGES[asked.problem])
    ran = enter("--api", api, "--attempts", 1, "--poll", 0.01, *["--batch"] * batch, model=model)
    each = {id: by_the_library(model, api, flavor, USAGES[id], batch) for id in USAGES}
    assert ran.json["cost"] == pytest.approx(sum(each.values()), rel=1e-12)
    for id, cost in each.items():
        assert f'"cost": {cost}' in upsolve("show", 1, id, "--json").out


def test_an_hours_cache_entry_costs_more():
    usage = {
        "cache_creation_input_tokens": 1000,
        "cache_creation": {"ephemeral_1h_input_tokens": 400},
    }
    reply = Reply(assistant(""), input_tokens=1000, output_tokens=0, usage=json.dumps(usage))
    cost = priced(reply, table("anthropic:claude-haiku-4-5")).cost
    assert cost == pytest.approx((600 * 1.25 + 400 * 2) / 1e6)


def test_self_hosted_and_unknown_models_have_no_price():
    assert table("deepseek:deepseek-v4-pro") and table("gpt-6-luna", "https://api.openai.com/v1")
    assert not any(map(table, ("ollama:deepseek-r1:7b", "vllm:gpt-6-luna", "openai:unheard-of")))
    assert not table("gpt-6-luna", "http://gpu:8000/v1")
    assert not table("gpt-6-luna", "https://gpu.example/v1")
    assert not table("openai:gpt-6-luna", extra_body={"service_tier": "unheard-of"})


def test_a_service_tier_has_its_own_rates():
    flex, standard, priority = (
        table("openai:gpt-5", extra_body={"service_tier": tier}).cost(1000, 1000, batch=False)
        for tier in ("flex", "default", "priority")
    )
    assert flex < standard < priority


@pytest.mark.parametrize(
    ("stated", "cost"),
    [
        ({"cost": 0.5}, 0.5),
        ({"cost": 0}, 0),
        ({"cost": 0.5, "is_byok": True, "cost_details": {"upstream_inference_cost": 2}}, 2.5),
        ({"cost": 0.5, "is_byok": False, "cost_details": {"upstream_inference_cost": 0.5}}, 0.5),
        ({"cost": "a lot", "prompt_tokens_details": {"cached_tokens": 99}}, 1e-7),
    ],
)
def test_a_stated_charge_wins_over_the_table(stated, cost):
    reply = Reply(assistant(""), input_tokens=10, output_tokens=0, usage=json.dumps(stated))
    assert priced(reply, table("openai:gpt-6-luna")).cost == pytest.approx(cost)


def test_price_wins_over_a_charge_and_some_charges_make_no_total(play, upsolve, server):
    def charging(**more):
        usage = {"prompt_tokens": 10, "completion_tokens": 5, **more}
        return events(delta("stop", content="No code."), {"choices": [], "usage": usage})

    server.reply_with(charging(cost=0.25), charging(cost=0.5), charging())
    assert play("--attempts", 1, "--limit", 2).json["cost"] == 0.75
    summary = play("--attempts", 1).json
    assert summary["cost"] is None and "1 reply came with no price" in " ".join(summary["notes"])
    assert upsolve("resume", "--price", "1000,2000", "--json").json["cost"] == pytest.approx(0.06)


@pytest.mark.parametrize("agent", [False, True])
def test_score_export_import_and_merge_agree(enter, upsolve, provider, tmp_path, agent):
    right = Says(calls=[submit_call(RIGHT)]) if agent else Says(fenced(RIGHT))
    first = Says(fenced(WRONG), tokens=USAGES["a"])
    provider.respond = lambda asked: (
        TOO_LONG if asked.problem == "c" else [first, right][asked.turn - 1]
    )
    cost = enter("--api", "responses", *["--agent"] * agent, model=MODELS[1][0]).json["cost"]
    each = (by_the_library(*MODELS[1], says.tokens) for says in (first, right))
    assert cost == pytest.approx(2 * sum(each))
    for format in ("csv", "jsonl"):
        upsolve("export", 1, "--format", format, "--out", file := tmp_path / f"run.{format}")
        upsolve("import", file, "--db", db := tmp_path / f"{format}.db")
        assert upsolve("score", "--db", db, "--json").json["cost"] == pytest.approx(cost)
    assert sum(row["cost"] or 0 for row in read_lines(file)) == pytest.approx(cost)
    assert upsolve("merge", db, "--db", tmp_path / "all.db", "--json").json[
        "cost"
    ] == pytest.approx(cost)


def test_a_budget_in_money_needs_no_price(enter, provider):
    provider.reply_with(Says("No code.", tokens=(100, 0, 0, 1000)))  # $0.00051
    ran = enter("--budget", "$0.002", "--max-tokens", 1000, model="openai:gpt-6-luna")
    assert (ran.status, len(provider.asked)) == (1, 3) and "$0.0015 used" in ran.err


def test_a_dry_run_shows_the_cost_with_and_without_batches(enter, upsolve):
    live, batch = (enter("--dry-run", *more, model=MODELS[0][0]).json for more in ((), ["--batch"]))
    assert 0 < live["cost"][0] < live["cost"][1] and live["batch_cost"] == batch["cost"]
    assert batch["cost"] == pytest.approx([bound / 2 for bound in live["cost"]])
    words = [word for word in enter.command("--dry-run", model=MODELS[0][0]) if word != "--json"]
    assert "without --batch" in upsolve(*words).out
