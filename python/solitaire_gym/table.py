"""A table of results, for a terminal or a notebook."""

import html
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    """The first row of `cells` holds the headings, and `text` is what the command prints."""

    text: str
    caption: str
    cells: list[list[str]]
    notes: Sequence[str] = ()

    def to_html(self) -> str:
        def element(tag: str, text: str) -> str:
            return f"<{tag}>{'<br>'.join(map(html.escape, text.splitlines()))}</{tag}>"

        def row(tag: str, cells: list[str]) -> str:
            return f"<tr>{''.join(element(tag, cell) for cell in cells)}</tr>"

        headings, *rows = self.cells
        return (
            f"<table>{element('caption', self.caption)}<thead>{row('th', headings)}</thead>"
            f"<tbody>{''.join(row('td', cells) for cells in rows)}</tbody></table>"
            + "".join(element("p", note) for note in self.notes)
        )


class Tabular:
    """A result that prints as the command's table, and that a notebook draws as one."""

    table: Table

    def __repr__(self) -> str:
        return self.table.text

    def _repr_html_(self) -> str:
        return self.table.to_html()
