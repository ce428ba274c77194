"""A wrong value in a package's settings is refused with its file and line."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from juries import cms_task, polygon
from packages import KATTIS

from upsolve.data.errors import UpsolveError
from upsolve.data.readers.key_lines import json_key_lines
from upsolve.data.readers.yaml_mapping import parse_yaml_mapping

LEGACY = KATTIS | {"problem.yaml": "type: scoring"}
CURRENT = KATTIS | {"problem.yaml": "problem_format_version: 2025-09\ntype: scoring"}
TASK = cms_task("Batch", [(100, ["0"])], {"0": ("1 1", "2")})
POLYGON = polygon([('group="a" points="1"', 1, 2)], groups='<group name="a"/>')
XML = POLYGON["problem.xml"]
GROUP, RULES = "data/secret/test_group.yaml", "submissions/submissions.yaml"
ROOT = "data/testdata.yaml"
LIMITS = '{"task_type": "Batch",\n\t"name": "\\"}",\n\t"time_limit": %s,\n\t"Memory-Limit": %s}'


def grouped(content):
    return XML.replace('<group name="a"/>', f'\n<group name="a" {content}')


# fmt: off
CASES = [
    (KATTIS, "problem.yaml", "name: Sum\nlimits:\n  output: 8\n  memory: lots", 4, "'lots'"),
    (KATTIS, "problem.yaml", "# Sum\n\nLimits:\n  Time-Limit: -1", 4, "'-1'"),
    (KATTIS, "problem.yaml", "limits:\n  memory: 8\n  time_multiplier: x", 3, "time_multiplier"),
    (KATTIS, "problem.yaml", "limits:\n  output: 8\n  memroy: 8", 3, "`memroy`"),
    (KATTIS, "problem.yaml", "name: Sum\ntimelimit: 2", 2, "`timelimit`"),
    (KATTIS, "problem.yaml", "credits: &a\n  memory: x\nlimits:\n  <<: *a", 2, "'x'"),
    (KATTIS | {ROOT: "output_validator_flags: case_sensitive"},
     "problem.yaml", "name: Sum\nvalidator_flags: loose", 2, "'loose'"),
    (KATTIS, ROOT, "\noutput_validator_flags: float_tolerance x", 2, "'x'"),
    (KATTIS, "domjudge-problem.ini", "name = Sum\ntimelimit = 'soon'", 2, "'soon'"),
    (LEGACY, ROOT, "on_reject: break\nrange: 5", 2, "`range`"),
    (LEGACY, ROOT, "range: 0 5\ngrader_flags: most", 2, "'most'"),
    (LEGACY, ROOT, "range: 0 5\nreject_score: inf", 2, "finite"),
    (CURRENT, GROUP, "score_aggregation: sum\nmax_score: many", 2, "'many'"),
    (CURRENT, GROUP, "scoring:\n  score: 5\n  aggregation: max", 3, "'max'"),
    (CURRENT, GROUP, "max_score: 5\nrequire_pass: later", 2, "'later'"),
    (CURRENT, RULES, "accepted/a.py:\n  required: [OK]\naccepted:\n  required: [AC]", 2, "'OK'"),
    (CURRENT, RULES, "accepted:\n  required: [AC]\n  secret:\n    score: all", 4, "'all'"),
    (CURRENT, RULES, "accepted:\n  required: [AC]\n  language: [c]", 3, "`language`"),
    (TASK, "problem.json", LIMITS % (0, 1), 3, "limit 0"),
    (TASK, "problem.json", LIMITS % (1, "[]"), 4, "`memory_limit`"),
    (TASK, "subtasks/00-s.json", '{"testcases": ["0"],\n"score": "x"}', 2, "`score`"),
    (TASK, "solutions.json", '{"a.py": "correct",\n"b.py": {\n"verdict": []}}', 3, "`verdict`"),
    (POLYGON, "problem.xml", XML.replace("1500", "soon"), 3, "'soon ms'"),
    (POLYGON, "problem.xml", "\n\n" + XML.replace("268435456", "0"), 5, "'0'"),
    (POLYGON, "problem.xml", "\n" + XML.replace("</tests>", ""), 5, "mismatched tag"),
    (POLYGON, "problem.xml", XML.replace('points="1"', 'points="-1"'), 4, "'-1'"),
    (POLYGON, "problem.xml", grouped('points-policy="some"/>'), 5, "'some'"),
    (POLYGON, "problem.xml",
     grouped('><dependencies><dependency group="a"/></dependencies></group>'), 5, "each other"),
    (POLYGON, "problem.xml",
     XML.replace("<tests>", "<input-path-pattern>%s</input-path-pattern><tests>"), 4, "`%d`"),
]
# fmt: on


@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8", "\n"), ("utf-16", "\r\n")])
def test_a_wrong_value_is_refused_with_its_line(read_zip, encoding, line_end):
    for package, file, text, line, cause in CASES:
        expected = rf"/{re.escape(file)}(, \S+)*, line {line}: .*{re.escape(cause)}"
        with pytest.raises(UpsolveError, match=expected):
            read_zip(package | {file: text.replace("\n", line_end).encode(encoding)})


KEYS = st.sampled_from(["a", "b", "c"])
VALUES = st.recursive(
    st.text('{}[]":\\ a', max_size=6),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner),
    max_leaves=12,
)


@given(st.dictionaries(KEYS, VALUES))
def test_json_and_yaml_agree_on_the_line_of_every_key(fields):
    text = json.dumps(fields, indent=1)
    from_json, from_yaml = json_key_lines(text), parse_yaml_mapping(text, "file").lines
    entries = [((), fields)]
    for path, value in entries:
        for key, nested in value.items() if isinstance(value, dict) else ():
            keys = (*path, key)
            line = from_json.find(keys).line
            assert line == from_yaml.find(keys).line
            assert text.split("\n")[line - 1].startswith(f'{" " * len(keys)}"{key}":')
            entries.append((keys, nested))
