"""The manual's links lead somewhere, and its examples of extending upsolve work."""

import re
import tomllib

import click
import pytest
from helpers import RIGHT, fenced, sum_row, write_lines
from manual import PAGES, PROJECT, SUM_IN_CPP, example

from upsolve.cli.main import upsolve as root
from upsolve.engine.models import providers


@pytest.mark.parametrize("name", root.list_commands(click.Context(root)))
def test_every_command_is_in_the_manual(name):
    assert any(re.search(rf"upsolve {name}\b", text) for text in PAGES.values())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", PAGES[page], re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_the_source_files_that_it_names_exist():
    folders = "cli|tui|engine|judges|store|perf|examples|tests/(?!1)"
    named = re.findall(
        rf"`((?:{folders})\b[\w/]*/[\w.]*|data/\w[\w/]*(?:\.py|/))`", "".join(PAGES.values())
    )
    assert len(named) > 20
    assert [path for path in named if not (PROJECT / path).exists()] == []


def test_links_lead_to_files_and_the_readme_lists_every_page():
    for path, text in PAGES.items():
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
            target = (path.parent / file).resolve() if file else path
            assert target.exists() and (not anchor or anchor in anchors(target)), (path.name, file)
        assert (
            path.name == "README.md"
            or f"({path.relative_to(PROJECT)})" in PAGES[PROJECT / "README.md"]
        )


def test_the_example_benchmark_is_played_and_repaired(upsolve, server, tmp_path, install):
    [entry_point] = tomllib.loads(example("plug-ins.md", "toml"))["project"]["entry-points"].items()
    install(*entry_point, riddles=example("plug-ins.md", "python", 1))
    data = write_lines(tmp_path / "riddles", [{"id": 1, "question": "Six sevens?", "answer": 42}])
    server.reply_with("It is 41", "It is 42")
    model = "--model", "m", "--base-url", server.url, "--attempts", 2
    scores = upsolve("run", "riddles", "--data", data, *model, "--json").json["scores"]
    assert (scores["pass@1"], scores["refine@2"]) == (0, 1)


def test_the_example_language_is_judged(upsolve, sums, tmp_path):
    (tmp_path / "toolchains.toml").write_text(example("judging.md", "toml"))
    codes = "my ($a, $b) = split ' ', <STDIN>; print $a + $b;", "print (;"
    answers = [{"problem": "a", "code": code, "language": "perl"} for code in codes]
    files = "--answers", write_lines(tmp_path / "answers", answers), "--data", sums
    ran = upsolve(
        "judge", "contest", *files, "--toolchains", tmp_path / "toolchains.toml", "--json"
    )
    assert ran.json["verdicts"] == {"AC": 1, "CE": 1}


def test_the_example_provider_gets_its_own_key(upsolve, server, sums, monkeypatch):
    line = example("architecture.md", "text", 2).replace("https://api.acme.example/v1", server.url)
    for name, provider in eval(f"{{{line}}}", vars(providers)).items():
        monkeypatch.setitem(providers.PROVIDERS, name, provider)
    monkeypatch.setenv("ACME_API_KEY", "the acme key")
    server.reply_with(fenced(RIGHT))
    ran = upsolve("run", "contest", "--data", sums, "--model", "acme:m", "--language", "python")
    assert ran.status == 0
    assert server.requests[0].headers["authorization"] == "Bearer the acme key"


def test_the_example_script_prints_a_score_and_the_code(server, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_lines(tmp_path / "problems.jsonl", [sum_row("a")])
    server.reply_with(fenced(SUM_IN_CPP, "cpp"))
    exec(example("database-and-api.md", "python").replace("http://localhost:8000/v1", server.url))
    assert capsys.readouterr().out.startswith("1.0\na AC #include")
