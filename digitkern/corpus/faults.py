"""What is wrong with a corpus, in a form in which like faults can be summed up."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from digitkern.base.errors import listing

MOST_OF_A_KIND = 8


class Fault(NamedTuple):
    kind: str  # a few words, the same for all like faults
    message: str
    key: str = ""  # the utterance or recording that it makes unusable, if any


def summarised(faults: Iterable[Fault], most: int | None = MOST_OF_A_KIND) -> list[str]:
    """The first `most` messages of each kind, and a line that counts the others."""
    kinds = defaultdict(list)
    for fault in faults:
        kinds[fault.kind].append(fault.message)
    lines = []
    for kind, messages in kinds.items():
        shown = messages if most is None or len(messages) <= most + 1 else messages[:most]
        lines += shown
        if others := len(messages) - len(shown):
            lines.append(f"... and {others} more of this kind ({kind})")
    return lines


def fault_listing(faults: Iterable[Fault]) -> str:
    """The summary as indented lines, to end an error's message."""
    return listing(summarised(faults))
