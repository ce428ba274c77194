import base64
import contextlib
import socket

import pytest
from helpers import RIGHT, fenced, sum_row, wait_until, write_lines
from serving import serving

SUM = {"inputs": ["1 2"], "outputs": ["3"]}
ASLEEP = {"code": "import time; time.sleep(400)", "language": "python", "run_timeout": 500}


@pytest.fixture(scope="module")
def served(shared_cache, tmp_path_factory):
    data = write_lines(tmp_path_factory.mktemp("served") / "sums.jsonl", [sum_row("a")])
    limits = "--workers", 1, "--max-body", 1, "--max-queue", 1
    with serving("--data", data, *limits, UPSOLVE_CACHE=str(shared_cache.root)) as served:
        yield served


def run_code(served, code, language="python", **more):
    status, body = served.ask("/run_code", {"code": code, "language": language, **more})
    assert status == 200, body
    return body


def test_it_grades_rows_and_ids(served):
    assert served.ask("/v1/ping") == (200, "pong")
    for problem in (SUM, "a"):
        assert served.ask("/grade", {"problem": problem, "code": RIGHT})[1]["verdict"] == "AC"
    assert served.ask("/reward", {"prompt": "", "response": fenced(RIGHT), "label": SUM}) == (
        200,
        1,
    )
    assert served.metric('upsolve_verdicts_total{verdict="AC"}') == 3
    graded = served.ask("/grade", {"problem": SUM, "reply": ""})[1]
    schema = served.ask("/openapi.json")[1]["components"]["schemas"]["GradeResponse"]
    assert graded.keys() == schema["properties"].keys()
    assert "run_timeout" in served.ask("/docs")[1] and "//" not in served.ask("/docs")[1]


def test_it_speaks_sandbox_fusion(served):
    files = {"a/b": base64.b64encode(b"hi").decode(), "c": None}
    code = "print(input(), open('a/b').read())"
    done = run_code(served, code, stdin="x", files=files, fetch_files=["a/b"], memory_limit_MB=None)
    assert (done["status"], done["compile_result"], done["files"]) == (
        "Success",
        None,
        {"a/b": "aGk="},
    )
    assert done["run_result"]["stdout"] == "x hi\n"
    for code, status, return_code in (
        ("exit(3)", "Finished", 3),
        ("print(", "Finished", 1),
        ("import time; time.sleep(0.6)", "TimeLimitExceeded", None),
    ):
        failed = run_code(served, code, run_timeout=0.2)
        result = failed["run_result"]
        assert (failed["status"], result["status"], result["return_code"]) == (
            "Failed",
            status,
            return_code,
        )
    broken = run_code(served, "int main( {", "c")
    assert (broken["compile_result"]["return_code"], broken["run_result"]) == (1, None)
    assert run_code(served, "echo $((1 + 2))", "bash")["run_result"]["stdout"] == "3\n"


@pytest.mark.parametrize(
    ("path", "body", "status", "field"),
    [
        ("/grade", b"{", 422, "body"),
        ("/grade", b"[" * 100_000, 422, "body"),
        ("/run_code", b"[" * 201 + b"]" * 201, 422, "200 levels"),
        ("/reward", {"response": "", "label": "[" * 201 + "]" * 201}, 422, "200 levels"),
        ("/grade", {"code": ""}, 422, "problem"),
        ("/grade", {"problem": "/etc/passwd", "code": ""}, 422, "problem"),
        ("/grade", {"problem": SUM, "code": 1}, 422, "code"),
        ("/grade", {"problem": SUM, "code": "", "all_test": True}, 422, "all_test"),
        ("/grade", {"problem": SUM, "code": "x" * (1 << 20)}, 413, "body"),
        ("/run_code", {"code": "", "language": "lean"}, 422, "language"),
        ("/run_code", ASLEEP | {"run_timeout": -1}, 422, "run_timeout"),
        ("/run_code", ASLEEP | {"files": {"../a": ""}}, 422, "files"),
        ("/run_code", ASLEEP | {"files": {"a": "", "a/b": ""}}, 422, "files"),
        ("/run_code", ASLEEP | {"files": {"a": "*"}}, 422, "files"),
        ("/run_code", ASLEEP | {"fetch_files": ["/etc/passwd"]}, 422, "fetch_files"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_body_is_refused_by_its_field(served, path, body, status, field):
    answered, refusal = served.ask(path, body)
    assert answered == status and field in refusal["detail"]


def test_endless_headers_are_refused(served):
    address = "127.0.0.1", served.port
    with socket.create_connection(address, 30) as client, pytest.raises(ConnectionError):
        client.sendall(b"GET /v1/ping HTTP/1.1\r\nX: " + b"x" * 50_000_000)
    assert served.ask("/v1/ping") == (200, "pong")


def test_web_pages_are_refused(served):
    assert served.ask("/v1/ping", Host="site.example")[0] == 403
    for origin in ("http://site.example", "null", "http://127.0.0.1:1"):
        assert served.ask("/run_code", ASLEEP, Origin=origin)[0] == 403


def test_it_queues_then_sheds_and_drops_the_work_of_clients_that_left(served):
    with contextlib.closing(served.send("/run_code", ASLEEP)):
        wait_until(lambda: served.metric("upsolve_running") == 1)
        with contextlib.closing(served.send("/run_code", ASLEEP)):
            wait_until(lambda: served.metric("upsolve_queued") == 1)
            assert served.ask("/run_code", ASLEEP)[0] == 504
    wait_until(lambda: served.metric("upsolve_running") + served.metric("upsolve_queued") == 0)
    assert run_code(served, "pass")["status"] == "Success"


def test_a_token_is_needed_and_sigterm_drains():
    with serving(UPSOLVE_SERVE_TOKEN="secret") as served:
        assert [served.ask(path)[0] for path in ("/v1/ping", "/wrong/v1/ping")] == [401, 401]
        for given, status in {
            "Bearer secret": 200,
            "Bearer wrong": 401,
            "Basic secret": 401,
        }.items():
            assert served.ask("/v1/ping", Authorization=given)[0] == status
        slow = served.send("/secret/run_code", ASLEEP | {"code": "import time; time.sleep(1)"})
        wait_until(lambda: "upsolve_running 1" in served.ask("/secret/metrics")[1])
        served.process.terminate()
        assert b'"Success"' in slow.getresponse().read()
        assert served.process.wait() == 0


def test_another_address_needs_a_token(upsolve):
    ran = upsolve("serve", "--host", "0.0.0.0")
    assert ran.status == 2 and "UPSOLVE_SERVE_TOKEN" in ran.err
