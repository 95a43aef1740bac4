"""Labels and speakers for the files of a folder, from their names."""

import logging
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from digitkern.base.errors import UserError, listing
from digitkern.corpus.pattern import Fields, Habits, readings

log = logging.getLogger(__name__)

_SPLIT = re.compile(r"(train(ing)?|test(ing)?|dev|val(id(ation)?)?|eval(uation)?)([-_ ]?set)?")
# A person has one of each of these, so a number that occurs with two of them is two people.
_OF_A_PERSON = ("region", "country", "city", "site", "gender", "sex")


def fields_by_pattern(names: Sequence[str], pattern: re.Pattern[str]) -> dict[str, Fields]:
    """The fields of each name that fits the pattern."""
    options = {name: found for name in names if (found := readings(pattern, name))}
    habits = Habits(each[0] for each in options.values() if len(each) == 1)
    meanings = {name: habits.meanings(each) for name, each in options.items()}
    if ambiguous := [
        f"{name}: (label, speaker) may be "
        + " or ".join(str((fields["label"], fields["speaker"])) for fields in each[:2])
        for name, each in meanings.items()
        if len(each) > 1
    ]:
        raise UserError(
            "some names fit the pattern in more than one way; give a regular expression that says "
            r"which, such as '(?P<label>[^_]+)_(?P<speaker>.+)_\d+\.wav':" + listing(ambiguous, 10)
        )
    found_fields = {name: each[0] for name, each in meanings.items()}
    _tell_namesakes_apart(list(found_fields.values()))
    return found_fields


def _tell_namesakes_apart(files: Sequence[Fields]) -> None:
    """Where speakers are numbered anew in each region, makes the region part of the speaker."""
    for field in _OF_A_PERSON:
        if named := [fields for fields in files if fields["speaker"] and field in fields]:
            people = {(fields[field].casefold(), fields["speaker"]) for fields in named}
            if len(people) > len({speaker for _, speaker in people}):
                log.warning(
                    "the same {speaker} occurs with more than one {%s}, so they are taken for "
                    "different people; if they are one, write * for {%s}",
                    *(field, field),
                )
                for fields in named:
                    fields["speaker"] = f"{fields[field]}_{fields['speaker']}"


def fields_by_folder(names: Sequence[str]) -> dict[str, Fields]:
    """The fields of each name that lies in a folder named after a label, perhaps in a split's."""
    folders = {name: name.split("/")[:-1] for name in names if "/" in name}
    level = _split_level(list(folders.values()))
    splits = {name: "" if level is None else parts.pop(level) for name, parts in folders.items()}
    if level and len({tuple(parts[:level]) for parts in folders.values()}) == 1:
        folders = {name: parts[level:] for name, parts in folders.items()}  # as in data/train/0
    if level is not None and not all(folders.values()):
        raise UserError(
            f"the folders {', '.join(sorted(set(splits.values())))} look like splits, and not all "
            "hold a folder for each label; describe the files' names with --pattern, as in "
            "'{split}/{label}_{speaker}_{take}.wav', or give '{label}/*' if these are the labels"
        )
    _check_one_reading(folders)
    return {
        name: {"label": parts[0], "speaker": "", "split": splits[name]}
        for name, parts in folders.items()
    }


def _split_level(folders: Sequence[Sequence[str]]) -> int | None:
    """The depth at which every file's folder has a name such as train or test."""
    for level in range(min(map(len, folders), default=0)):
        if all(_SPLIT.fullmatch(name.lower()) for name in {parts[level] for parts in folders}):
            return level
    return None


def _check_one_reading(folders: Mapping[str, Sequence[str]]) -> None:
    """In ann/0, ann/1, bob/0 and bob/1, nothing tells which of the two levels has the labels."""
    outer = defaultdict(set)
    for parts in folders.values():
        if len(parts) > 1:
            outer[parts[1]].add(parts[0])
    crossed = any(len(names) > 1 for names in outer.values())
    if len(outer) > 1 and (crossed or len({parts[0] for parts in folders.values()}) == 1):
        example = next(name for name, parts in folders.items() if len(parts) > 1)
        raise UserError(
            f"either folder of {example} could be its label; say which with --pattern, as in "
            "'{speaker}/{label}/*' or '{label}/{speaker}/*'"
        )
