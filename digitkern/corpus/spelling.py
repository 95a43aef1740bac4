"""Names that look alike. Ann and ann would be held out apart, and Zero and zero be rivals."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator

from digitkern.corpus.faults import Fault

LOOK_ALIKES = "names that look alike"


def skeleton(name: str) -> str:
    """What is left of a name without its case, its width and its invisible characters."""
    plain = unicodedata.normalize("NFKC", name).casefold()
    return plain if plain.isascii() else "".join(c for c in plain if not _is_invisible(c))


def _is_invisible(character: str) -> bool:
    return unicodedata.category(character) == "Cf" or "\ufe00" <= character <= "\ufe0f"


def respellings(names: Iterable[str]) -> dict[str, str]:
    """For each name that looks like a commoner one, that one."""
    counts, usual = Counter(names), dict[str, str]()
    for name in sorted(counts, key=lambda name: (counts[name], name), reverse=True):
        usual.setdefault(skeleton(name), name)
    return {name: other for name in counts if (other := usual[skeleton(name)]) != name}


def look_alikes(kind: str, uses: Iterable[tuple[str, str]]) -> Iterator[Fault]:
    """A fault for each odd spelling among labels or speakers, given as (name, where it stands)."""
    names, places = [], dict[str, str]()
    for name, place in uses:
        names.append(name)
        places.setdefault(name, place)
    for odd, usual in respellings(names).items():
        by_case = odd.casefold() == usual.casefold()
        first, second = sorted(name if by_case else ascii(name) for name in (odd, usual))
        yield Fault(
            LOOK_ALIKES,
            f"{places[odd]}: the {kind} {first} and {second} "
            f"{'differ only in case' if by_case else 'look the same'}; spell them alike if they "
            "are one, or further apart if they are two",
        )
