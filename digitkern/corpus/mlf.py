"""HTK's master label files."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from digitkern.base.errors import UserError
from digitkern.corpus.tables import canonical

_HEADER = "#!MLF!#"
_TICKS = 10_000_000  # in a second
_FIELD = re.compile(r"""(["'])((?:\\.|[^\\])*?)\1(?!\S)|(\S+)""")
_ESCAPE = re.compile(rb"\\([0-3][0-7]{2})|\\(.)")
_TIME = re.compile(r"[0-9]{1,18}(\.[0-9]*)?")
_SCORE = re.compile(r"-?[0-9]+\.[0-9]*(e[-+]?[0-9]+)?")


class Label(NamedTuple):
    label: str
    start: float | None  # in seconds
    end: float | None


class Entry(NamedTuple):
    name: str  # "*/ann/take.lab" gives ann/take
    labels: list[Label]
    line: int


def is_mlf(text: str) -> bool:
    return text.lstrip().startswith(_HEADER)


def parse_mlf(text: str, source: str) -> list[Entry]:
    """Each entry's first level of labels, from its first alternative. `source` is for messages."""
    if not is_mlf(text):
        raise UserError(f"{source} is not a master label file: it does not start with {_HEADER}")
    numbered = enumerate((line.lstrip("\ufeff").strip() for line in text.split("\n")), 1)
    lines = ((number, line) for number, line in numbered if line and line != _HEADER)
    entries = []
    for number, line in lines:
        if not (found := re.fullmatch(r'"(.+)"|(\S+\.\w+)', line)) or re.search('" +[-=]>', line):
            raise UserError(
                f'{source}:{number}: expected just a file\'s name such as "*/a.lab", got {line!r}'
            )
        name = re.sub(r"^\*/?|\.\w+$", "", _unescape(found[1] or found[2]))
        entries.append(Entry(name, _labels(lines, f"{source}:{number}: {line}"), number))
    return entries


def _labels(lines: Iterator[tuple[int, str]], place: str) -> list[Label]:
    labels, first = list[Label](), True
    for _, line in lines:
        if line == ".":
            return labels
        if re.fullmatch(r'".+\.(lab|rec)"', line):
            break
        first = first and line != "///"
        if first:
            labels.append(_label(line, place))
    raise UserError(f"{place} has no end; put a line with just a full stop after its labels")


def _label(line: str, place: str) -> Label:
    """From `[start [end]] label [score] ...`, where the label too may be a number."""
    fields, times = list(_FIELD.finditer(line)), list[float]()
    while len(times) < 2 and len(fields) > 1 and _TIME.fullmatch(fields[0][0]):
        if len(fields) == 2 and _SCORE.fullmatch(fields[1][0]):
            break
        times.append(float(fields.pop(0)[0]) / _TICKS)
    if not times and len(fields) > 1 and not re.match(r"[-+]?[0-9]", fields[1][0]):
        raise UserError(f"{place} has the line {line!r}; expected `label` or `start end label`")
    start, end = [*times, None, None][:2]
    return Label(_unescape(fields[0][2] or fields[0][3] or ""), start, end)


def _unescape(text: str) -> str:
    """HTK writes each byte beyond ASCII as a backslash and three octal digits."""
    data = _ESCAPE.sub(lambda found: found[2] or bytes([int(found[1], 8)]), text.encode())
    return canonical(data.decode(errors="backslashreplace"))
