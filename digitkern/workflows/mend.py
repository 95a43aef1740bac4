"""Data directories into a new one: combined, repaired, corrected, or cut down to a subset."""

import hashlib
import logging
import os
import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from digitkern.base.errors import UserError, listing
from digitkern.base.run import Run
from digitkern.corpus.audio import Reading
from digitkern.corpus.combining import combine
from digitkern.corpus.corrections import correct
from digitkern.corpus.datadir import TABLES, Utterance, inspect_data_dir, is_pipe, refuse_faults
from digitkern.corpus.faults import Fault, fault_listing
from digitkern.corpus.listed import check_source
from digitkern.corpus.selection import check_names, listed_ids
from digitkern.corpus.spelling import LOOK_ALIKES, look_alikes, respellings
from digitkern.workflows.survey import closed, survey

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Filter:
    speakers: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    lists: tuple[Path, ...] = ()


@dataclass(frozen=True)
class Changes:
    """In the order in which they are made."""

    reroot: tuple[str, str] | None = None  # the audio's old folder, and its new one
    repair: bool = False
    corrections: Path | None = None
    rename: Mapping[str, str] = field(default_factory=dict)  # new labels by old
    keep: Filter = Filter()
    drop: Filter = Filter()
    takes: int | None = None


def mend(folders: Sequence[Path], changes: Changes, reading: Reading, run: Run) -> list[Utterance]:
    parts = [_read(folder, changes.repair) for folder in folders]
    if changes.reroot:
        parts = _rerooted(parts, *changes.reroot)
    utterances = combine(list(zip(folders, parts, strict=True)))
    if changes.corrections:
        utterances = correct(utterances, changes.corrections)
    if changes.rename:
        check_names("label", changes.rename, _labels(utterances))
        utterances = _respelled(utterances, changes.rename, {})
    if changes.repair:
        utterances = _with_audio(_spelled_alike(utterances))
    utterances = _subset(utterances, changes.keep, changes.drop)
    if changes.takes:
        utterances = _some_takes(utterances, changes.takes, run.seed)
    _check(utterances, bool(changes.reroot))
    if open_ended := [u for u in utterances if u.segment and not u.segment.end]:
        facts = survey(open_ended, reading, None, run)
        utterances = [closed(u, facts) for u in utterances]
    return utterances


def _read(folder: Path, repair: bool) -> list[Utterance]:
    faults: list[Fault] = []
    utterances = inspect_data_dir(folder, faults)
    if others := sorted(
        p.name for p in folder.iterdir() if p.name not in TABLES and p.name[0] != "."
    ):
        log.warning("not copied from %s: %s", folder, ", ".join(others[:10]))
    # Names are checked at the end, as the changes may mend them, and combining may make them clash.
    faults = [fault for fault in faults if fault.kind != LOOK_ALIKES]
    if not repair:
        refuse_faults(folder, faults)
    if any(u.text for u in utterances) and repair:
        named = {fault.key for fault in faults}
        unlabelled = (u.id for u in utterances if not u.text and u.id not in named)
        faults += [Fault("no label", f"{key}: no label in `text`", key) for key in unlabelled]
    if spoiling := [fault for fault in faults if fault.key]:
        log.warning("left out of %s:%s", folder, fault_listing(spoiling))
    bad = {fault.key for fault in spoiling}
    return [u for u in utterances if not bad & {u.id, u.segment.recording if u.segment else u.id}]


def _rerooted(parts: Sequence[list[Utterance]], old: str, new: str) -> list[list[Utterance]]:
    """With `new` for the folder `old` at the start of each path, also within piped commands."""
    forms = {old.rstrip("/"), os.path.abspath(old).rstrip("/"), os.path.realpath(old).rstrip("/")}
    folder = rf"(?:{'|'.join(map(re.escape, sorted(forms, key=len, reverse=True)))})[/\\]"
    in_path, in_command = re.compile(folder), re.compile(rf"""(?<![^\s'"=<]){folder}""")
    root = os.path.join(os.path.abspath(new), "")

    def moved(source: str) -> str:
        if not is_pipe(source):
            if not (found := in_path.match(source)):
                return source
            rest = source[found.end() :]
            return check_source(root + (rest.replace("\\", "/") if "\\" in found[0] else rest))
        if shlex.quote(root) != root and in_command.search(source):
            raise UserError(f"{root} would need quoting in wav.scp's commands; link it elsewhere")
        return in_command.sub(root, source)

    rerooted = [[replace(u, source=moved(u.source)) for u in part] for part in parts]
    if rerooted == parts and any(parts):
        example = next(u.source for part in parts for u in part)
        raise UserError(f"no path in wav.scp starts with the folder {old}; the first is {example}")
    return rerooted


def _labels(utterances: Sequence[Utterance]) -> list[str]:
    return [word for u in utterances for word in u.text.split()]


def _respelled(
    utterances: Sequence[Utterance], labels: Mapping[str, str], speakers: Mapping[str, str]
) -> list[Utterance]:
    return [
        replace(
            u,
            text=" ".join(labels.get(word, word) for word in u.text.split()),
            speaker=speakers.get(u.speaker, u.speaker),
        )
        for u in utterances
    ]


def _spelled_alike(utterances: list[Utterance]) -> list[Utterance]:
    labels, speakers = respellings(_labels(utterances)), respellings(u.speaker for u in utterances)
    if not (changes := [f"{a!r} is now {b!r}" for a, b in (*labels.items(), *speakers.items())]):
        return utterances
    log.warning("%s are now spelled alike:%s", LOOK_ALIKES, listing(changes, 10))
    return _respelled(utterances, labels, speakers)


def _missing_files(utterances: Sequence[Utterance]) -> list[str]:
    sources = {u.source for u in utterances}
    return sorted(path for path in sources if not is_pipe(path) and not os.path.exists(path))


def _with_audio(utterances: Sequence[Utterance]) -> list[Utterance]:
    if missing := _missing_files(utterances):
        log.warning("left out %d file(s) that do not exist:%s", len(missing), listing(missing, 10))
    gone = set(missing)
    return [u for u in utterances if u.source not in gone]


def _subset(utterances: Sequence[Utterance], keep: Filter, drop: Filter) -> list[Utterance]:
    """A transcript stays only if all its words are kept, and none is dropped."""
    check_names("speaker", keep.speakers + drop.speakers, {u.speaker for u in utterances})
    check_names("label", keep.labels + drop.labels, set(_labels(utterances)))
    kept, dropped = (listed_ids(f.lists, utterances) if f.lists else set() for f in (keep, drop))
    speakers, labels = set(keep.speakers), set(keep.labels)
    other_speakers, other_labels = set(drop.speakers), set(drop.labels)
    tests: list[Callable[[Utterance], bool]] = [
        lambda u: not speakers or u.speaker in speakers,
        lambda u: not labels or labels.issuperset(u.text.split() or [""]),
        lambda u: not kept or u.id in kept,
        lambda u: u.speaker not in other_speakers and u.id not in dropped,
        lambda u: other_labels.isdisjoint(u.text.split()),
    ]
    return [u for u in utterances if all(test(u) for test in tests)]


def _some_takes(utterances: Sequence[Utterance], count: int, seed: int) -> list[Utterance]:
    """Random takes of each speaker and label. Under one seed, fewer takes are among more."""
    takes = defaultdict(list)
    for u in sorted(utterances, key=lambda u: hashlib.sha256(f"{seed} {u.id}".encode()).digest()):
        takes[u.speaker, u.text].append(u)
    return [u for each in takes.values() for u in each[:count]]


def _check(utterances: Sequence[Utterance], rerooted: bool) -> None:
    if not utterances:
        raise UserError("no utterance is left, so nothing was written")
    if rerooted and (missing := _missing_files(utterances)):
        raise UserError(
            f"after --reroot, {len(missing)} file(s) do not exist:{listing(missing, 5)}\n"
            "Check the new folder, or leave them out with --repair"
        )
    labels = ((word, u.id) for u in utterances for word in u.text.split())
    speakers = ((u.speaker, u.id) for u in utterances)
    if faults := [*look_alikes("labels", labels), *look_alikes("speakers", speakers)]:
        raise UserError(
            f"the result would have {LOOK_ALIKES}:{fault_listing(faults)}\n"
            "--repair gives them the commoner spelling"
        )
    in_order = [u.speaker or u.id for u in sorted(utterances, key=lambda u: u.id)]
    if in_order != sorted(in_order):
        log.info(
            "the ids do not sort by speaker, which Kaldi's scripts need and digitkern does not"
        )
