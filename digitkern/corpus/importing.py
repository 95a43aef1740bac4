"""From a folder of recordings, a manifest or a file of timed labels, to utterances."""

import logging
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from digitkern.base.errors import SettingError, UserError, listing
from digitkern.base.files import read_text
from digitkern.corpus import mlf, timed
from digitkern.corpus.datadir import Utterance
from digitkern.corpus.extensions import READABLE
from digitkern.corpus.faults import fault_listing
from digitkern.corpus.folders import fields_by_folder, fields_by_pattern
from digitkern.corpus.listed import Listed, make_utterances
from digitkern.corpus.manifest import read_manifest
from digitkern.corpus.paths import PathIndex
from digitkern.corpus.pattern import Fields, compile_pattern
from digitkern.corpus.spelling import LOOK_ALIKES, look_alikes
from digitkern.corpus.tables import token

log = logging.getLogger(__name__)

_LABEL_FILES = (".txt", ".textgrid")


def import_corpus(source: Path, pattern: str | None, tier: str | None = None) -> list[Utterance]:
    """`tier` names the tier to read in TextGrids."""
    if not source.is_dir():
        listed = _read_file(source, tier)
        if pattern:
            listed = _with_speakers(listed, pattern)
    elif pattern and pattern.lower().endswith(_LABEL_FILES):
        listed = _read_label_files(source.resolve(), pattern, tier)
    else:
        listed = _read_folder(source.resolve(), pattern)
    if not listed:
        raise UserError(f"{source} lists no recordings")
    labels = ((word, item.place) for item in listed for word in item.label.split())
    speakers = ((item.speaker, item.place) for item in listed)
    if faults := [*look_alikes("labels", labels), *look_alikes("speakers", speakers)]:
        raise UserError(f"{source} has {LOOK_ALIKES}:{fault_listing(faults)}")
    return make_utterances(listed)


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


def _names(folder: Path, paths: Iterable[Path]) -> list[str]:
    start = len(os.path.join(folder, ""))
    return [str(path)[start:] for path in paths]


def _read_folder(folder: Path, pattern: str | None) -> list[Listed]:
    expression = compile_pattern(pattern) if pattern else None
    if expression and "label" not in expression.groupindex:
        raise SettingError(
            f"--pattern {pattern!r} needs {{label}}, as in '{{label}}_{{speaker}}.wav'"
        )
    files = list(visible_files(folder))
    audio = _names(folder, filter(is_audio_name, files))
    if pattern and expression:
        # Under a pattern that leaves the extension open, only audio counts.
        found = fields_by_pattern(
            audio if pattern[-1] in "*}" else _names(folder, files), expression
        )
    else:
        found = fields_by_folder(audio)
    listed = {
        name: _described(Listed(folder / name, label, place=name), fields)
        for name, fields in found.items()
        if (label := token(fields["label"]))
    }
    unmatched = [name for name in audio if name not in listed]
    rule = f"match {pattern!r}" if pattern else "lie in a folder named after a label"
    if not listed:
        raise UserError(
            f"no recordings in {folder} {rule}; describe their names with --pattern, as in "
            "'{label}_{speaker}_{take}.wav', or those of their label files, as in '*.TextGrid'"
            + listing(unmatched, 5)
        )
    if unmatched:
        log.warning(
            "left out %d audio file(s) that do not %s:%s", len(unmatched), rule, listing(unmatched)
        )
    return list(listed.values())


def _described(item: Listed, fields: Fields) -> Listed:
    """With the speaker and split that a name gives."""
    return item._replace(
        speaker=token(fields["speaker"]) or item.speaker,
        split=token(fields.get("split", "")).lower() or item.split,
    )


def _without_label(pattern: str) -> re.Pattern[str]:
    if "label" in (expression := compile_pattern(pattern)).groupindex:
        raise SettingError(
            f"--pattern {pattern!r} has {{label}}, but the labels come from a file; write * for it"
        )
    return expression


def _with_speakers(listed: list[Listed], pattern: str) -> list[Listed]:
    names = sorted({str(item.path) for item in listed})
    found = fields_by_pattern(names, _without_label(pattern))
    if unmatched := [name for name in names if name not in found]:
        raise UserError(f"some recordings do not match {pattern!r}:{listing(unmatched, 5)}")
    return [_described(item, found[str(item.path)]) for item in listed]


class _Recordings:
    """The audio among some files, to be paired with the labels of the same name."""

    def __init__(self, files: Iterable[Path]) -> None:
        self.paths = {str(file) for file in files if is_audio_name(file)}
        self._index = PathIndex(self.paths)
        self._labelled: dict[str, str] = {}

    def label(self, name: str, intervals: list[timed.Interval], place: str) -> list[Listed]:
        """`name` has no extension, and as many of its folders are matched as can be."""
        parts = name.replace("\\", "/").split("/")
        tries = (self._index.find("/".join(parts[start:])) for start in range(len(parts)))
        if not (found := next(filter(None, tries), None)):
            raise UserError(
                f"{place}: found no recording named {parts[-1]}; put it beside its labels, with "
                f"the same name, as in {parts[-1]}.wav"
            )
        if len(found) > 1:
            raise UserError(f"{place} could be for {found[0]} or for {found[1]}; move one away")
        if (first := self._labelled.setdefault(found[0], place)) != place:
            raise UserError(f"{first} and {place} both label {found[0]}; remove one")
        path = Path(found[0])
        return [Listed(path, words, span=span, place=at) for span, words, at in intervals]


def _read_file(path: Path, tier: str | None) -> list[Listed]:
    """The format is known by what the file holds."""
    text = read_text(path)
    if mlf.is_mlf(text):
        return _read_mlf(path, text)
    if (listed := read_manifest(path, text)) is not None:
        return listed
    if timed.is_textgrid(text) or timed.is_label_track(text):
        folder = path.parent.resolve()
        return _read_labels(folder / path.name, text, tier, _Recordings(folder.iterdir()))
    if not text.strip():
        raise UserError(f"{path} is empty")
    raise UserError(
        f"{path} has no header row with the columns path and label (or text), separated by commas, "
        "semicolons, tabs or bars; nor is it JSON Lines, a TextGrid, an MLF, or an Audacity label "
        "track (a start, an end and a label, with tabs between them)"
    )


def _read_mlf(path: Path, text: str) -> list[Listed]:
    recordings = _Recordings(visible_files(path.parent.resolve()))
    listed = []
    for entry in mlf.parse_mlf(text, str(path)):
        place = f"{path}:{entry.line}"
        listed += recordings.label(entry.name, timed.mlf_intervals(entry, place), place)
    return listed


def _read_label_files(folder: Path, pattern: str, tier: str | None) -> list[Listed]:
    files = list(visible_files(folder))
    recordings, listed, others = _Recordings(files), [], []
    for name, fields in fields_by_pattern(_names(folder, files), _without_label(pattern)).items():
        text = read_text(folder / name)
        if timed.is_textgrid(text) or timed.is_label_track(text):
            items = _read_labels(folder / name, text, tier, recordings)
            listed += [_described(item, fields) for item in items]
        else:
            others.append(name)
    if others:
        log.warning("left out what is no TextGrid or label track:%s", listing(others, 10))
    if listed and (bare := sorted(recordings.paths - {str(item.path) for item in listed})):
        log.warning("left out %d audio file(s) with no labels:%s", len(bare), listing(bare, 10))
    return listed


def _read_labels(path: Path, text: str, tier: str | None, recordings: _Recordings) -> list[Listed]:
    if timed.is_textgrid(text):
        intervals = timed.read_textgrid(path, text, tier)
    else:
        intervals = timed.read_label_track(path, text)
    return recordings.label(str(path.with_suffix("")), intervals, str(path))
