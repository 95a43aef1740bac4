"""Parts of a corpus that separate jobs work on, and the check that a set of them is whole."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from digitkern.base.errors import UserError


class Shard(NamedTuple):
    number: int  # from 1
    total: int
    corpus: str = ""  # a fingerprint of the whole, and of what else decides a shard's contents

    def __str__(self) -> str:
        return f"{self.number}/{self.total}"

    def part(self, count: int) -> slice:
        """This shard's items of `count`. Shards in order give the items in order."""
        return slice(count * (self.number - 1) // self.total, count * self.number // self.total)

    def of(self, whole: Iterable[object]) -> "Shard":
        digest = hashlib.blake2b(digest_size=8)
        for item in whole:
            digest.update(repr(item).encode())
        return self._replace(corpus=digest.hexdigest())


def in_order(shards: Sequence[Shard | None], names: Sequence[str]) -> list[int]:
    """The order in which to read the named files: as given, or by number if they are shards."""
    first = next((place for place, shard in enumerate(shards) if shard), None)
    if first is None:
        return list(range(len(shards)))
    leader = shards[first]
    assert leader is not None
    places: dict[int, int] = {}
    for place, (shard, name) in enumerate(zip(shards, names, strict=True)):
        if shard is None or (shard.total, shard.corpus) != (leader.total, leader.corpus):
            what = f"shard {shard} of another corpus or run" if shard else "no shard"
            raise UserError(
                f"{name} does not belong with {names[first]} (shard {leader}): it is {what}"
            )
        if places.setdefault(shard.number, place) != place:
            raise UserError(
                f"shard {shard} is given twice: {names[places[shard.number]]} and {name}"
            )
    if missing := [f"{n}/{leader.total}" for n in range(1, leader.total + 1) if n not in places]:
        raise UserError(f"missing shard {', '.join(missing)} of the set that {names[first]} is in")
    return [places[number] for number in sorted(places)]
