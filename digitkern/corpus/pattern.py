"""Reading labels and speakers from the names of files and folders."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from digitkern.base.errors import SettingError
from digitkern.corpus.tables import canonical

_FIELD = re.compile(r"\{(\w*)\}|(\*)")
_ANYTHING = "[^/]*"
_KEPT = ("label", "speaker")
_SPEAKER_PART = re.compile(r"speaker\d*")

Fields = dict[str, str]


def compile_pattern(pattern: str) -> re.Pattern[str]:
    """An expression to search for in a path, with / between folders and before the first.

    `{name}` and `*` stand for text within one name. The pattern matches the end of the path, at
    any depth, and its fixed parts match in either case. A pattern that holds `(?P<` is a regular
    expression already.
    """
    pattern = canonical(pattern)
    if "(?P<" in pattern:
        expression = "/(?:" + pattern.removeprefix("^") + r")\Z"
    else:
        expression = "/" + _translate(pattern.removeprefix("./")) + r"\Z"
    try:
        compiled = re.compile(expression, re.IGNORECASE)
    except re.error as error:
        raise SettingError(f"--pattern {pattern!r} is not valid: {error.msg}") from None
    for name in compiled.groupindex:
        if name not in _KEPT and name.lower().rstrip("s") in _KEPT:
            raise SettingError(f"--pattern has {{{name}}}; write {{{name.lower().rstrip('s')}}}")
    return compiled


def _translate(pattern: str) -> str:
    if re.search(r"\}\{", pattern):
        raise SettingError(
            f"--pattern {pattern!r} has two fields with nothing between them; use a regular "
            r"expression such as '(?P<label>\d)(?P<speaker>[a-z]+)\.wav'"
        )
    parts, seen, position = [], set(), 0
    for field in _FIELD.finditer(pattern):
        parts.append(re.escape(pattern[position : field.start()]))
        name, position = field[1], field.end()
        if not name:
            parts.append(_ANYTHING)
        else:
            parts.append(f"(?P={name})" if name in seen else f"(?P<{name}>[^/]+?)")
            seen.add(name)
    return "".join(parts) + re.escape(pattern[position:])


def readings(pattern: re.Pattern[str], path: str) -> list[Fields]:
    """The ways in which a path fits: none, one, or several if a field may hold a separator."""
    matches = (variant.search("/" + canonical(path)) for variant in _variants(pattern))
    found = [_fields(match.groupdict("")) for match in matches if match]
    return [fields for place, fields in enumerate(found) if fields not in found[:place]]


def _fields(groups: Fields) -> Fields:
    """With a label and a speaker, which may be empty. {speaker1} and {speaker2} are one speaker."""
    parts = (value for name, value in groups.items() if value and _SPEAKER_PART.fullmatch(name))
    return {"label": "", **groups, "speaker": "_".join(parts)}


@cache
def _variants(pattern: re.Pattern[str]) -> list[re.Pattern[str]]:
    """With each field in turn taking as much as it can. A `*` takes all that is to spare."""
    names = [] if _ANYTHING in pattern.pattern else pattern.groupindex
    greedy = (pattern.pattern.replace(f"<{n}>[^/]+?)", f"<{n}>[^/]+)") for n in names)
    return [pattern, *(re.compile(expression, pattern.flags) for expression in greedy)]


class Habits:
    """What the names that fit in only one way have in common, which can settle the others.

    `7_mary_ann_1` and `zoom_in_bob_1` each fit `{label}_{speaker}_{take}` in three ways, but in
    only one where takes are numbers and 7 is a known label, or bob a known speaker.
    """

    def __init__(self, certain: Iterable[Fields]) -> None:
        self._values: dict[str, set[str]] = defaultdict(set)
        for fields in certain:
            for name, value in fields.items():
                self._values[name].add(value)
        self._numbers = [
            name
            for name, values in self._values.items()
            if name not in _KEPT and all(map(str.isdigit, values))
        ]

    def meanings(self, options: list[Fields]) -> list[Fields]:
        """The readings that remain, one for each label and speaker."""
        if len(options) == 1:
            return options
        options = [o for o in options if all(o[n].isdigit() for n in self._numbers)] or options
        known = [o for o in options if any(o[n] and o[n] in self._values[n] for n in _KEPT)]
        return list({(o["label"], o["speaker"]): o for o in known or options}.values())
