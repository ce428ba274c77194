"""Opt-in: each API and each batch API at the real provider, for under a cent each.

LIVE_OPENAI_KEY=... LIVE_ANTHROPIC_KEY=... pytest tests/engine/models/test_live.py
"""

import os

import pytest

MODELS = {"openai": "gpt-6-luna", "anthropic": "claude-haiku-5-5"}
PATHS = [("openai", "chat"), ("openai", "responses"), ("anthropic", "messages")]
MODES = {
    "streaming": ("--attempts", 2),
    "whole": ("--attempts", 2, "--no-stream"),
    "agent": ("--agent", "--turns", 3),
    "batch": ("--attempts", 1, "--batch"),  # it may take hours
}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("name", "api"), PATHS)
def test_a_real_provider_answers_and_is_priced(upsolve, sums, monkeypatch, name, api, mode):
    variable = f"LIVE_{name.upper()}_KEY"
    if not (key := os.environ.get(variable)):
        pytest.skip(f"needs a key, and spends up to a cent: set {variable}")
    monkeypatch.setenv(f"{name.upper()}_API_KEY", key)
    model = os.environ.get(f"LIVE_{name.upper()}_MODEL", MODELS[name])
    effort = "none" if (api, mode) == ("chat", "agent") else "low"  # chat has tools or reasoning
    ran = upsolve(
        *("run", "contest", "--data", sums, "--limit", 1, "--language", "python", "--json"),
        *("--model", f"{name}:{model}", "--api", api, "--reasoning-effort", effort),
        *("--max-tokens", 2000, "--budget", "0.009usd", *MODES[mode]),
    )
    assert (ran.status, ran.json["missing"]) == (0, 0), ran.err
    assert 0 < ran.json["cost"] < 0.01
