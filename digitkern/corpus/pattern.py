"""Reading labels and speakers from the names of files and folders."""

import re

from digitkern.corpus.tables import canonical
from digitkern.errors import SettingError

_FIELD = re.compile(r"\{(\w*)\}|(\*)")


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
        if name not in ("label", "speaker") and name.lower().rstrip("s") in ("label", "speaker"):
            raise SettingError(f"--pattern has {{{name}}}; write {{{name.lower().rstrip('s')}}}")
    if "label" not in compiled.groupindex:
        raise SettingError(
            f"--pattern {pattern!r} needs {{label}}, as in '{{label}}_{{speaker}}.wav'"
        )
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
            parts.append("[^/]*")
        else:
            parts.append(f"(?P={name})" if name in seen else f"(?P<{name}>[^/]+?)")
            seen.add(name)
    return "".join(parts) + re.escape(pattern[position:])


def readings(pattern: re.Pattern[str], path: str) -> list[tuple[str, str]]:
    """The (label, speaker) that a path may mean: none, one, or two where it is ambiguous.

    `zoom_in_ann_1.wav` fits `{label}_{speaker}_{take}.wav` in several ways; the shortest and the
    longest label show that.
    """
    greedy = re.compile(pattern.pattern.replace(">[^/]+?)", ">[^/]+)"), pattern.flags)
    found = []
    for expression in (pattern, greedy):
        if match := expression.search("/" + canonical(path)):
            found.append((match["label"] or "", match.groupdict().get("speaker") or ""))
    return list(dict.fromkeys(found))
