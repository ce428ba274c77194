"""--compatible gives the published marks, mistakes and all."""

import json

from upsolve.data.complexity import find_class, parse_class
from upsolve.engine.benchmarks.bigo import compatible


def test_compatible_mode_keeps_the_original_mistakes():
    for answer in ("O(2^n)", "O(n!)", "O(sqrt(n))", "O(n^5)", "O(n³)", "O(26)", "O(n·m)"):
        assert compatible.same_class(compatible.find_class(answer), "O(n)")
    assert compatible.same_class("O(1+n)", "O(n+m)")
    assert compatible.same_class("O(n*m+k*l)", "O(n+m*k*l)")
    assert compatible.same_class("O(n**2+m)", "O(n+m**2)")
    assert not compatible.same_class("O(n*n)", "O(n**2)")
    assert not compatible.same_class("O(1)", "O(n)")
    assert compatible.find_class("O(n), since foo(x*y)") == "o(x*y)"
    ladder = ["1", "logn", "n", "n+m", "nlogn", "nlogn+m", "n**2", "n*m", "n**3"]
    assert sorted(set(ladder), key=compatible.rank) == ladder
    assert compatible.rank("O(n**4)") == compatible.rank("O(n)")


def test_published_prediction_marks(real_data):
    lines = (real_data / "bigobench/replies.jsonl").read_text().split("\n")
    replies = [
        reply for reply in map(json.loads, filter(None, lines)) if "prediction" in reply["task"]
    ]
    assert len(replies) == 335
    differing = set()
    for reply in replies:
        answer, label = compatible.find_class(reply["reply"]), reply["row_class"]
        marked = bool(answer and compatible.same_class(answer, label))
        assert marked == reply["published_correct"], (reply["reply_id"], answer, label)
        sound = parse_class(find_class(reply["reply"]) or "")
        if bool(sound and sound.same_as(parse_class(label))) != marked:
            differing.add(reply["reply_id"])
    assert differing >= {145, 716}
    assert len(differing) < 15
