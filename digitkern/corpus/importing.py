"""From a folder of recordings, or a manifest, to utterances."""

import logging
import os
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from digitkern.base.errors import SettingError, UserError, listing
from digitkern.corpus.datadir import Utterance
from digitkern.corpus.extensions import READABLE
from digitkern.corpus.manifest import Listed, read_manifest
from digitkern.corpus.pattern import Fields, Habits, compile_pattern, readings
from digitkern.corpus.tables import token

log = logging.getLogger(__name__)


def import_corpus(source: Path, pattern: str | None) -> list[Utterance]:
    if source.is_dir():
        listed = _match_folder(source, pattern)
    elif pattern:
        raise SettingError(f"--pattern is for a folder of recordings, but {source} is a file")
    else:
        listed = read_manifest(source)
    if not listed:
        raise UserError(f"{source} lists no recordings")
    _check_spelling({item.label for item in listed}, "labels", source)
    _check_spelling({item.speaker for item in listed}, "speakers", source)
    return _name(listed)


def is_audio_name(path: Path) -> bool:
    return path.suffix.lower() in READABLE


def visible_files(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Every file at any depth, in order, following links but not loops; nothing hidden."""
    if folder.resolve() in above:
        return
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name.startswith(".") or entry.name == "__MACOSX":
            continue
        if entry.is_dir():
            yield from visible_files(Path(entry.path), above | {folder.resolve()})
        else:
            yield Path(entry.path)


def _match_folder(folder: Path, pattern: str | None) -> list[Listed]:
    folder = folder.resolve()
    expression = compile_pattern(pattern) if pattern else None
    # Under a pattern that leaves the extension open, only audio counts.
    names_extension = bool(pattern) and (pattern or "")[-1] not in "*}"
    options: dict[str, list[Fields]] = {}
    for path in visible_files(folder):
        if names_extension or is_audio_name(path):
            name = path.relative_to(folder).as_posix()
            by_folder = [{"label": name.split("/")[0], "speaker": ""}] * ("/" in name)
            options[name] = readings(expression, name) if expression else by_folder
    habits = Habits(each[0] for each in options.values() if len(each) == 1)
    listed, unmatched, ambiguous = [], [], []
    for name, each in options.items():
        path, found = folder / name, habits.meanings(each)
        if len(found) > 1:
            ambiguous.append(f"{name}: (label, speaker) may be {found[0]} or {found[1]}")
        elif found and token(found[0][0]):
            listed.append(Listed(path, token(found[0][0]), token(found[0][1])))
        elif is_audio_name(path):
            unmatched.append(name)
    if ambiguous:
        raise UserError(
            "some names fit the pattern in more than one way; give a regular expression that says "
            r"which, such as '(?P<label>[^_]+)_(?P<speaker>.+)_\d+\.wav':" + listing(ambiguous, 10)
        )
    rule = f"match {pattern!r}" if pattern else "lie in a folder named after a label"
    if not listed:
        raise UserError(
            f"no recordings in {folder} {rule}; describe their names with --pattern, as in "
            "'{label}_{speaker}_{take}.wav'" + listing(unmatched, 5)
        )
    if unmatched:
        names = listing(unmatched, len(unmatched))
        log.warning("left out %d audio file(s) that do not %s:%s", len(unmatched), rule, names)
    return listed


def _check_spelling(names: set[str], kind: str, source: Path) -> None:
    """Ann and ann would be held out apart, and Zero and zero trained as rivals."""
    seen: dict[str, str] = {}
    for name in sorted(names):
        if (first := seen.setdefault(name.casefold(), name)) != name:
            raise UserError(
                f"{source} has the {kind} {first} and {name}, which differ only in case; spell "
                "them alike if they are one, or further apart if they are two"
            )


def _name(listed: list[Listed]) -> list[Utterance]:
    """Ids are speaker-label-file, so that sorting by id sorts by speaker, as Kaldi wants."""
    # A speaker `ann` beside `ann-b` needs a separator that sorts before the longer name's hyphen.
    speakers = sorted({item.speaker for item in listed})
    clash = any(b.startswith(a) and b[len(a)] <= "-" for a, b in pairwise(speakers) if a)
    utterances, taken = [], Counter[str]()
    for path, label, speaker in sorted(listed):
        source = str(path)
        if source != source.strip() or source.endswith("|") or not _fits_a_line(source):
            raise UserError(f"{source!r} cannot be written in wav.scp; rename it")
        stem = f"{label}-{token(path.stem)}"
        key = base = f"{speaker}{'!' if clash else '-'}{stem}" if speaker else stem
        while taken[key]:
            taken[base] += 1
            key = f"{base}-{taken[base]}"
        taken[key] = 1
        utterances.append(Utterance(key, source, label, speaker))
    return utterances


def _fits_a_line(text: str) -> bool:
    """No line break, and no byte of a file name that is not UTF-8."""
    return not any(c in "\r\n" or "\ud800" <= c <= "\udfff" for c in text)
