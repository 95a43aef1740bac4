"""Shards of a list of recordings, and of recognize's output."""

import re
from collections.abc import Sequence
from pathlib import Path

from digitkern.base import outputs
from digitkern.base.errors import UserError
from digitkern.base.files import read_text
from digitkern.corpus.audio import by_recording
from digitkern.corpus.datadir import Utterance
from digitkern.data import shards

_HEADER = re.compile(r"# digitkern shard (\d+)/(\d+) of (\w+)\n")


def share(
    utterances: Sequence[Utterance], shard: shards.Shard, by_speaker: bool = False
) -> list[Utterance]:
    """The shard's utterances: whole recordings, or whole speakers."""
    if by_speaker:
        speakers = list(dict.fromkeys(u.speaker for u in utterances))
        chosen = set(speakers[shard.part(len(speakers))])
        return [u for u in utterances if u.speaker in chosen]
    groups = by_recording(utterances)
    return [u for group in groups[shard.part(len(groups))] for u in group]


def header(shard: shards.Shard) -> str:
    return f"# digitkern shard {shard} of {shard.corpus}\n"


def merge_answers(paths: Sequence[Path], whole: Path) -> None:
    """Joins one whole set of the files of `recognize --shard --output`, without their headers."""
    tags, bodies = [], []
    for path in paths:
        text = read_text(path)
        if not (found := _HEADER.match(text)):
            raise UserError(
                f"{path} is neither an archive nor a shard from recognize --shard --output"
            )
        tags.append(shards.Shard(int(found[1]), int(found[2]), found[3]))
        bodies.append(text[found.end() :])
    text = "".join(bodies[place] for place in shards.in_order(tags, [str(path) for path in paths]))
    kind = outputs.answers_to(lambda: dict.fromkeys(outputs.plain_answers(text), ""))
    outputs.check([(whole, kind)], paths)
    outputs.write_text(whole, kind, text)
