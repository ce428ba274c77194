"""Finds marks where a model used them, and not where a string holds them or prose names them."""

import re
from collections.abc import Iterable, Iterator

from upsolve.data.marks import Mark

_CONTEXT_CHARS = 200
# A quote that follows a letter opens nothing, and one that a letter follows closes nothing. Each
# alternative begins with a plain character, which lets the search skip ahead quickly.
_OPENS = r"(?:(?<![\w\\].)|(?<=\b[bfruBFRUL].)|(?<=\b[bfr][bfr].))"
_QUOTED = (
    r'"""|' r"'''|" r'R"\(|r#"'
    rf'|"{_OPENS}(?:[^"\\\n]|\\.)*+"(?:sv?)?(?!\w)'
    rf"|'{_OPENS}(?:[^'\\\n]|\\.)*+'(?!\w)"
    r"|`(?<![`\w]`)`?+[^`\n]++``?+(?![`\w])|“[^“”\n]*+”"
)  # fmt: skip
_LONG_STRINGS = {'"""': '"""', "'''": "'''", 'R"(': ')"', 'r#"': '"#'}
_BEFORE_A_STRING = re.compile(r"(?:^|[=(,\[{+:<>]|\breturn|\bin|\*)\s*+[bfruBFRU]{0,2}\Z")
_ENDS_BEFORE_A_STRING = re.compile(
    r"(?:\bdef .*:|\bclass \w.*:)\s*+[ru]?\Z|(?:\w =|\w\() ?[bfr]*\Z"
)
_SENTENCE_GOES_ON = re.compile(
    r"\*{0,2}(?:[.,;:?!)]{1,2}(?:\s|$)|/|-[a-z]|'s "
    r"| (?:[a-z]{2,}+(?![(\[])|a |[-(—]\s?[a-z]|</|\[/))"
)
_NAMED_AS_A_MARK = re.compile(r"\*{0,2} (?:tags?|tokens?|marks?|markers?|is|are)\b")
_IN_A_COMMENT = re.compile(r"(?:#|//)(?: .*)? $")
_WITHIN_SENTENCE = re.compile(r"(?:[^\s.!?] |[(/*])$")
_LEADS_TO_A_NOUN = re.compile(
    r"(?:\b(?:with|within|in|inside|between|at|as|by|of|the|and|n?or|like|is|uses?|emits?"
    r"|(?:tag|token|mark|marker)s?):?|[>\]▷],) $",
    re.IGNORECASE,
)


class MarkFinder:
    def __init__(self, marks: Iterable[Mark]) -> None:
        # Patterns and long marks come first, as another mark may be the beginning of one.
        unique = dict.fromkeys(marks)
        self._patterns = [mark for mark in unique if not isinstance(mark, str)]
        self._plain = {mark for mark in unique if isinstance(mark, str)}
        plain = map(re.escape, sorted(self._plain, key=len, reverse=True))
        either = "|".join([*(pattern.pattern for pattern in self._patterns), *plain])
        self._any = re.compile(either)
        self._any_or_quoted = re.compile(f"{either}|{_QUOTED}")

    def unquoted(self, text: str) -> Iterator[tuple[Mark, int, int]]:
        """Each mark that no string or code span holds, with its start and end."""
        position = 0
        not_before = dict.fromkeys(_LONG_STRINGS, 0)
        while upcoming := self._any.search(text, position):
            while position <= upcoming.start():
                found = self._any_or_quoted.search(text, position)
                assert found
                start, position = found.span()
                if (quotes := found[0]) in _LONG_STRINGS:
                    before = line_around(text, start, position)[0][-20:]
                    if start >= not_before[quotes] and _BEFORE_A_STRING.search(before):
                        end = text.find(_LONG_STRINGS[quotes], position)
                        if end >= 0 and _is_string(text[position:end]):
                            position = end + len(_LONG_STRINGS[quotes])
                        else:
                            not_before[quotes] = len(text) if end < 0 else end
                elif mark := self._mark_of(found):
                    yield mark, start, position

    def _mark_of(self, found: re.Match[str]) -> Mark | None:
        if found[0] in self._plain:
            return found[0]
        text, start = found.string, found.start()
        return next((pattern for pattern in self._patterns if pattern.match(text, start)), None)


def _is_string(content: str) -> bool:
    """Whether the quotes around `content` are a pair. A draft may leave its quotes open.

    The next quotes then begin another string, or stand in a block that has been opened since.
    """
    _, fence, rest = content.rpartition("```")
    return not ((fence and rest[:1].isalnum()) or _ENDS_BEFORE_A_STRING.search(content[-500:]))


def line_around(text: str, start: int, end: int) -> tuple[str, str]:
    before = text[max(0, start - _CONTEXT_CHARS) : start].rpartition("\n")[2]
    return before, text[end : end + _CONTEXT_CHARS].partition("\n")[0].rstrip("\r")


def is_mentioned(text: str, start: int, end: int, *, plainly: bool = False) -> bool:
    """Whether a mark is a word of a sentence or a comment.

    With `plainly`, it is not enough that a sentence seems to go on after it.
    """
    before, after = line_around(text, start, end)
    if _NAMED_AS_A_MARK.match(after) and not before[-1:].strip("* "):
        return True
    if not _WITHIN_SENTENCE.search(before[-2:]):
        return False
    in_comment = bool(_IN_A_COMMENT.search(before))
    is_noun = in_comment or bool(_LEADS_TO_A_NOUN.search(before[-12:]))
    if not after.strip():
        return is_noun and not text[end : end + _CONTEXT_CHARS].lstrip().startswith("<")
    if after[0] == " ":
        goes_on = before[-1] == " " and _SENTENCE_GOES_ON.match(after)
        is_listed = after.startswith((" </", " [/", " and ", " or "))
        return in_comment or bool(goes_on and (is_noun or is_listed or not plainly))
    return bool(_SENTENCE_GOES_ON.match(after))
