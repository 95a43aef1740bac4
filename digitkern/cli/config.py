"""Kaldi-style config files: one --name=value a line."""

import re
from typing import NamedTuple

from digitkern.base.errors import SettingError

_LINE = re.compile(r"(?:--)?([A-Za-z][\w-]*)(?:(?:\s*=\s*|\s+)(.*))?")


class Assignment(NamedTuple):
    line: int
    option: str  # as --frame-shift
    value: str | None


def parse_config(text: str, name: str) -> list[Assignment]:
    assignments = []
    for number, line in enumerate(text.split("\n"), 1):
        if not (content := line.partition("#")[0].strip()):
            continue
        if not (found := _LINE.fullmatch(content)):
            raise SettingError(f"{name}:{number}: expected --name=value, got {content!r}")
        value = found[2] and re.sub(r"""^(["'])(.*)\1$""", r"\2", found[2])
        assignments.append(Assignment(number, "--" + found[1].replace("_", "-").lower(), value))
    return assignments
