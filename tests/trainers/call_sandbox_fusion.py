"""SandboxFusion's own client, and verl's, against the server at the given address."""

import sys

from sandbox_fusion import RunCodeRequest, run_code, set_endpoint
from tiny import HALF_RIGHT, RIGHT, TRUTH
from verl.utils.reward_score.sandbox_fusion import compute_score

set_endpoint(url := sys.argv[1])
for language, code, expected in (
    ("python", "print(input())", ("Success", "hi\n")),
    ("cpp", '#include <cstdio>\nint main() { puts("hi"); }', ("Success", "hi\n")),
    ("python", "while True: pass", ("Failed", "")),
):
    done = run_code(RunCodeRequest(code=code, language=language, stdin="hi\n", run_timeout=0.5))
    print("sandbox-fusion:", language, done.status.value, done.run_result.status.value)
    assert (done.status.value, done.run_result.stdout) == expected

scores = [
    compute_score(f"{url}/run_code", None, 1024, reply, truth, continuous=True)[0]
    for reply, truth in (
        (RIGHT, TRUTH),
        (HALF_RIGHT, TRUTH),
        (
            "```python\ndef f(a): return [a]\n```",
            {"inputs": ["1"], "outputs": ["[1]"], "fn_name": "f"},
        ),
    )
]
print("verl's client:", scores)
assert scores == [1, 0.5, 1]
