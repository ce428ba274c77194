"""Parses XML of limited depth, and keeps each element's line for error messages."""

from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from upsolve.data.errors import UpsolveError
from upsolve.data.nesting import MAX_DEPTH


class XmlDocument:
    """ElementTree's own parser does not tell where an element is, so expat is used directly."""

    def __init__(self, text: str, where: str) -> None:
        self.where = where
        self._lines: dict[Element, int] = {}
        body = text.lstrip()  # nothing may come before an XML declaration
        skipped = text[: len(text) - len(body)].count("\n")
        parser, builder, depth = expat.ParserCreate(), TreeBuilder(), 0

        def start(tag: str, attributes: dict[str, str]) -> None:
            nonlocal depth
            if (depth := depth + 1) > MAX_DEPTH:
                raise UpsolveError(f"{where} is nested more than {MAX_DEPTH} levels deep.")
            self._lines[builder.start(tag, attributes)] = skipped + parser.CurrentLineNumber

        def end(tag: str) -> None:
            nonlocal depth
            depth -= 1
            builder.end(tag)

        parser.StartElementHandler, parser.EndElementHandler = start, end
        parser.CharacterDataHandler = builder.data
        try:
            parser.Parse(body, True)
        except expat.ExpatError as error:
            line, cause = skipped + error.lineno, expat.ErrorString(error.code)
            raise UpsolveError(f"{where}, line {line}: not valid XML: {cause}.") from None
        self.root = builder.close()

    def at(self, element: Element, child: str = ".") -> str:
        """The file and the line of an element's child, or of the element if it has none such."""
        found = element.find(child)
        line = self._lines.get(element if found is None else found)
        return f"{self.where}, line {line}" if line else self.where
