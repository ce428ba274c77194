"""Runs saved as TOML."""

import pytest
from helpers import RIGHT, fenced, write_lines
from server import Server


def test_models_and_benchmarks_in_one_file(upsolve, server, sums, tmp_path, monkeypatch):
    other = Server()
    row = {"id": "s0", "code": "def f(x):\n    return -x", "input": "1", "output": "-1"}
    write_lines(tmp_path / "crux.jsonl", [row])
    (tmp_path / "prompt.j2").write_text("Solve {{ title }}")
    (tmp_path / "run.toml").write_text(f"""
        temperature = 0.5
        top-p = 0.1
        base_url = "{server.url}"
        api_key = "key-for-the-first"

        [[models]]
        model = "m"

        [[models]]
        model = "n"
        name = "second"
        base_url = "{other.url}"
        api_key_env = "SECOND"
        temperature = 0
        price = [1, 2]
        extra_body = {{ top_k = 3 }}

        [[benchmarks]]
        benchmark = "contest"
        data = "sums.jsonl"
        language = "python"
        prompt = "prompt.j2"
        problems = ["a"]

        [[benchmarks]]
        benchmark = "cruxeval-output"
        data = "crux.jsonl"
    """)
    monkeypatch.setenv("SECOND", "key-for-the-second")
    server.respond = other.respond = lambda request: (
        fenced(RIGHT) if request.messages == ["Solve Sum a"] else "[ANSWER]-1[/ANSWER]"
    )
    ran = upsolve("run", tmp_path / "run.toml", "--json", "--top-p", 0.9)
    again = upsolve("run", tmp_path / "run.toml", "--json", "--top-p", 0.9)
    other.close()
    assert [(run["benchmark"], run["verdicts"]) for run in ran.json["runs"]] == [
        (name, {"AC": 1}) for name in ("contest", "cruxeval-output") for _ in "mn"
    ]
    assert [run["run"] for run in again.json["runs"]] == [1, 2, 3, 4]

    def sent(request):
        fields = map(request.body.get, ("model", "temperature", "top_p", "top_k"))
        return (*fields, request.headers["authorization"])

    assert (
        list(map(sent, server.requests)) == [("m", 0.5, 0.9, None, "Bearer key-for-the-first")] * 2
    )
    assert list(map(sent, other.requests)) == [("n", 0, 0.9, 3, "Bearer key-for-the-second")] * 2


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            "temprature = 1",
            "line 3: there is no option called temprature.\nDid you mean temperature",
        ),
        ("samples = ", "line 3"),
        ('samples = "many"', "run.toml, line 3: --samples cannot be 'many'"),
        ('# to_date = "1/2/2025"\nTo-Date = "1/2/2025"', "line 4: --to-date cannot be"),
        ("[grid]\ntop_p = [0.5, 95]", "line 4: --top-p cannot be 95"),
        pytest.param(f"extra_body{'.a' * 1500} = 1", "over 200 levels", id="deep"),
        ("data = 3", "line 3: data must be a path"),
        ('api_key_env = "NOT_SET_ANYWHERE"', "line 3: that variable is not set"),
        ("[[benchmarks]]", "given twice"),
    ],
)
def test_a_mistake_is_named_with_its_place(upsolve, tmp_path, db, text, said):
    (tmp_path / "run.toml").write_text(f'benchmark = "contest"\nmodel = "reference"\n{text}\n')
    ran = upsolve("run", tmp_path / "run.toml")
    assert ran.status == 2 and said in ran.err and not db.exists()


def test_one_key_is_never_spread_over_several_servers(upsolve, tmp_path, server, sums):
    (tmp_path / "run.toml").write_text(
        f'benchmark = "contest"\ndata = "{sums}"\napi_key = "private"\nmodels = ['
        f'{{model = "a", base_url = "{server.url}"}}, {{model = "b", base_url = "{server.url}/b"}}]'
    )
    ran = upsolve("run", tmp_path / "run.toml")
    assert ran.status == 2 and "several servers" in ran.err and not server.requests
