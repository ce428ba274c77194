"""The pages of the manual, and the examples on them."""

import re
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[2]
PAGES = {path: path.read_text() for path in (*PROJECT.glob("*.md"), *PROJECT.glob("docs/**/*.md"))}
SUM_IN_CPP = """#include <cstdio>
int main() { long a, b; scanf("%ld %ld", &a, &b); printf("%ld\\n", a + b); }
"""


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def example(page, language, number=0):
    return blocks(PAGES[PROJECT / "docs" / page], language)[number]
