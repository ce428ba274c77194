"""Replies that combine thinking, end tokens, odd fences and trailing snippets.

They answer the problems of the reply probes.
"""

import shutil

import pytest
from helpers import FIXTURES, write_lines

PROBES = FIXTURES / "probes" / "replies"

PY = "n = int(input())\na = list(map(int, input().split()))\nprint(max(a) - min(a))"
PY_WRONG = PY.replace("max(a) - min(a)", "a[-1] - a[0]")
PY_LONG = """import sys

def spread(a):
    return max(a) - min(a)

def main():
    data = sys.stdin.read().split()
    print(spread([int(x) for x in data[1:]]))

if __name__ == "__main__":
    main()"""
C = """#include <stdio.h>
int spread(int n) {
    int lo = 1000000, hi = -1000000, x;
    while (n-- && scanf("%d", &x) == 1) {
        if (x < lo) lo = x;
        if (x > hi) hi = x;
    }
    return hi - lo;
}
int main(void) {
    int n;
    if (scanf("%d", &n) != 1) return 1;
    printf("%d\\n", spread(n));
    return 0;
}"""
CPP = C.replace("stdio.h", "cstdio")
JAVA = """import java.util.*;
public class Main {
    static int spread(int[] a) {
        Arrays.sort(a);
        return a[a.length - 1] - a[0];
    }
    public static void main(String[] args) {
        Scanner in = new Scanner(System.in);
        int[] a = new int[in.nextInt()];
        for (int i = 0; i < a.length; i++) a[i] = in.nextInt();
        System.out.println(spread(a));
    }
}"""
RUST = """use std::io::Read;
fn spread<'a>(a: &'a [i64]) -> i64 {
    a.iter().max().unwrap() - a.iter().min().unwrap()
}
fn main() {
    let mut s = String::new();
    std::io::stdin().read_to_string(&mut s).unwrap();
    let a: Vec<i64> = s.split_whitespace().skip(1).map(|x| x.parse().unwrap()).collect();
    println!("{}", spread(&a));
}"""
CLASS = """class Solution:
    def countRises(self, nums: List[int]) -> int:
        return sum(b > a for a, b in zip(nums, nums[1:]))"""
BODY = """    best = run = 0
    for i, ch in enumerate(text):
        run = run + 1 if i and ch == text[i - 1] else 1
        best = max(best, run)
    return best"""
RUN = f"def longest_run(text):\n{BODY}"
RUN_WRONG = "def longest_run(text):\n    return max(map(text.count, text), default=0)"
TASK = """import collections

def task_func(words):
    counts = collections.Counter(w.lower() for w in words)
    return sorted(w for w, n in counts.items() if n > 1)"""
TASK_WRONG = TASK.replace("w.lower()", "w")
RIGHT = "assert f([4, 5, 6]) == [0, 5, 12]"
WRONG = "assert f([4, 5, 6]) == [4, 10, 18]"
ANALYSIS = "<|channel|>analysis<|message|>"
FINAL = "<|end|><|start|>assistant<|channel|>final<|message|>"


def block(code, tag="python"):
    return f"```{tag}\n{code}\n```"


# By benchmark and folder of problems: the problem, the language, the verdict and the reply.
# fmt: off
REPLIES = {
    ("contest", "contest"): [
        ("1", "cpp", "AC",
         f"{ANALYSIS}It's max minus min.{FINAL}{block(CPP, 'c++')}\n\nThe shape of it:\n\n"
         "```cpp\nint main() {\n    // read the numbers\n    // print the spread\n}\n```"
         "<|return|>"),
        ("1", "cpp", "AC",
         f"◁think▷Use \"lo\" and \"hi\".◁/think▷````md\n# Answer\n{block(CPP, 'solution.cpp')}\n"
         "Try it:\n```cpp\n#include <cassert>\nint main() { assert(spread(0) < 0); }\n```\n````"
         "<|im_assistant|>"),
        ("1", "c", "AC",
         f"<seed:think>So far <seed:cot_budget_reflect>80 used</seed:cot_budget_reflect> good."
         f"</seed:think>{block(C, 'cpp')}\nOnce more:\n```c\n{C[: C.index('return 1')]}"),
        ("1", "java", "AC",
         f"[THINK]Sorting is enough.[/THINK]{block(JAVA, 'Main.java')}\nA quick test:\n```java\n"
         "class Test {\n    public static void main(String[] args) {\n"
         "        System.out.println(Main.spread(new int[] {4, 9, 1}));\n    }\n}\n```</s>"),
        ("1", "java", "AC",
         f"Here you go:\n\n````java\n{JAVA}\n```\n\nThe entry point is\n\n```java\n"
         "public static void main(String[] args)\n```<|eot_id|><|start_header_id|>user"),
        ("1", "rust", "AC",
         f"<mm:think>It's borrowed, so 'a is needed.</mm:think>{block(RUST, 'rs')}\nIn outline:\n"
         "```rust\nfn main() {\n    let a = ...;\n    println!(\"{}\", spread(&a));\n}\n```"),
        ("1", "rust", "AC",
         f"<|START_THINKING|>Easy.<|END_THINKING|><|START_RESPONSE|>{RUST}<|END_RESPONSE|>"
         "<|END_OF_TURN_TOKEN|>"),
        ("1", "python", "AC",
         f"Draft:\n{block(PY_WRONG)}\nNo.\n<channel|>The program is <|begin_of_box|>{PY}"
         "<|end_of_box|>, and it is linear.<turn|>"),
        ("1", "python", "AC",
         f"{block(PY_LONG, 'py')}\nTo try it without a file:\n```python\nimport io, sys\n"
         "sys.stdin = io.StringIO('3\\n4 9 1')\nmain()\nprint('expected 8')\n```"
         "<end_of_turn><end_of_turn><eos>"),
        ("1", "python", "WA",
         f"<thought>Fine.</thought>{block(PY_LONG)}\nOr, as the list is sorted:\n"
         f"~~~python\n{PY_WRONG}\n~~~<|im_end|>\n{block(PY)}"),
        ("1", "python", "AC",
         f"I won't put <think> or <|im_end|> in the output.\n\n{PY}\n\nFor the example it prints"
         "\n\n```\n8\n```<|endoftext|>"),
        ("2", "python", "AC",
         "<think>I need to count \"</thought>\" and `<|im_end|>`.</think>```python\n"
         "MARKS = '''<|im_end|>\n<|channel|>final<|message|>\n</thought>\n<|begin_of_box|>'''\n"
         "s = input()  # may hold <|im_end|> twice\nprint(sum(map(s.count, MARKS.split())))\n"
         "```<|im_end|>"),
        ("1", "python", "NOCODE",
         f"Let me think this over. <|begin_of_thought|>\n{block(PY)}\nIs that right? Let me"),
    ],
    ("contest", "contest.livecodebench"): [
        ("rises", "python", "AC",
         f"analysisWe need to count rises.assistantfinal{block(CLASS)}\nIt fills in\n```python\n"
         "class Solution:\n    def countRises(self, nums: List[int]) -> int:\n        pass\n```"),
        ("rises", "python", "AC",
         f"<think>Pairs.</think><answer>```solution.py\n{CLASS}\n```</answer>\nCheck:\n```python\n"
         "print(Solution().countRises([1, 2, 2, 5]))\n```<|user|>Thanks!"),
        ("commonest", "python", "AC",
         "```python\nword = input()\ncounts = Counter(word)\nprint(max(counts.values()))\n``\n"
         "[THINK]Or\n```python\nprint(len(input()))\n```\n[/THINK]Done.</s>"),
    ],
    ("humaneval", "humaneval"): [
        ("Reply/0", "python", "AC",
         f"{ANALYSIS}{block(RUN_WRONG)}{FINAL}````markdown\n{block(RUN)}\nThe stub was\n```python\n"
         "def longest_run(text):\n    raise NotImplementedError\n```\n````<|return|>"),
        ("Reply/0", "python", "AC",
         f"{BODY}<|file_sep|>test_run.py\n{RUN_WRONG}\n<|fim_pad|>"),
        ("Reply/0", "python", "AC",
         f"<think>Runs.</think>\n{block(BODY)}\nThe last line gives the result:\n"
         "```python\n    return best\n```<｜end▁of▁sentence｜>"),  # noqa: RUF001
        ("Reply/0", "python", "AC",
         f"{block(RUN, 'javascript')}\n◁think▷Repeat it.◁/think▷\nAgain:\n```python\n"
         f"{RUN[: RUN.index('        best = max')]}"),
        ("Reply/1", "python", "AC",
         "<|channel>thought\nUse removesuffix.<channel|>def close_turn(text):\n"
         '    """Drop a final </s> from the text,\n    and append\n    <|endoftext|>\n    """\n'
         "    return text.removesuffix('</s>') + '<|endoftext|>'<eos>"),
    ],
    ("wildcode", "wildcode"): [
        ("Reply/0", "python", "AC",
         f"<|begin_of_thought|>{block(TASK_WRONG)}<|end_of_thought|><|begin_of_solution|>\n"
         f"{block(TASK)}\nIn short:\n```python\ndef task_func(words):\n    # ... count them ...\n"
         "    return sorted(repeated)\n```\n<|end_of_solution|>"),
        ("Reply/0", "python", "WA",
         f"{block(TASK)}\nWait. <seed:think>Case may matter.</seed:think>Corrected:\n"
         f"{block(TASK_WRONG)}<|EOT|>"),
        ("Reply/0", "python", "AC",
         f"Counting will do.</mm:think>{TASK}\n\nIts signature is\n\n```python\n"
         "def task_func(words: list[str]) -> list[str]\n```<|end_of_text|>"),
    ],
    ("cruxeval-output", "cruxeval-output"): [
        ("reply_0", "python", "AC",
         f"<think>[ANSWER]{WRONG}[/ANSWER]</think>The call gives <|begin_of_box|>[0, 5, 12]"
         "<|end_of_box|> because\n1. 4 * 0\n2. 5 * 1\n3. 6 * 2\nare the products.<|user|>"),
        ("reply_0", "python", "AC",
         f"analysis{WRONG}? No.assistantfinal[ANSWER]\n{RIGHT}\n[/ANSWER]\nTo repeat:\n"
         "[ANSWER]\nassert f([4, 5, 6]) == [0, 5"),
        ("reply_0", "python", "AC",
         f"{block(RIGHT)}\nLikewise,\n```python\nassert f([1]) == [0]\n```\nThat completes "
         "`assert f([4, 5, 6]) == ??`.<|im_end|>"),
        ("reply_1", "python", "AC",
         "◁think▷It's 'end <|im_end|>', isn't it?◁/think▷assert f('im_end') == \"end <|im_end|>\""
         "<|im_end|>\n<|im_start|>user\nassert f('im_end') == ''"),
    ],
    ("cruxeval-input", "cruxeval-output"): [
        ("reply_0", "python", "AC",
         "<|START_THINKING|>assert f([0, 5, 12]) == [0, 5, 12]<|END_THINKING|><|START_RESPONSE|>"
         "assert f(<|begin_of_box|>[9, 5, 6]<|end_of_box|>) == [0, 5, 12]<|END_RESPONSE|>"),
        ("reply_0", "python", "AC",
         f"[THINK]Divide.[/THINK][ANSWER]{RIGHT}[/ANSWER]\nThe form is\n"
         "[ANSWER]assert f(xs) == expected[/ANSWER]</s>"),
    ],
}
# fmt: on


GROUPS = dict.fromkeys((*key, case[1]) for key, cases in REPLIES.items() for case in cases)


@pytest.mark.parametrize(("benchmark", "folder", "language"), GROUPS)
def test_mixed_replies(verdicts, tmp_path, benchmark, folder, language):
    compiler = {"java": "javac", "rust": "rustc"}.get(language)
    if compiler and not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")
    cases = [case for case in REPLIES[benchmark, folder] if case[1] == language]
    answers = [
        {"problem": problem, "language": language, "reply": reply} for problem, _, _, reply in cases
    ]
    path = write_lines(tmp_path / "answers.jsonl", answers)
    got = verdicts(benchmark, PROBES / folder / "data.jsonl", path)
    assert [(case, now) for case, now in zip(cases, got, strict=True) if case[2] != now] == []
