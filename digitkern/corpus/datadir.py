"""Kaldi data directories: wav.scp, and optionally text, utt2spk and segments."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from digitkern.base import outputs
from digitkern.base.errors import UserError, listing
from digitkern.corpus.tables import Entry, canonical, format_table, read_table

TABLES = ("wav.scp", "text", "utt2spk", "spk2utt", "segments")
DATA_DIR = outputs.FolderKind("a data directory", "wav.scp", TABLES)


@dataclass(frozen=True, slots=True)
class Segment:
    recording: str
    start: float
    end: float | None  # None is the end of the recording


@dataclass(frozen=True, slots=True)
class Utterance:
    id: str
    source: str  # a path, or a shell command that ends in |
    text: str = ""  # words with one space between them; empty if unknown
    speaker: str = ""  # empty if unknown
    segment: Segment | None = None


def is_pipe(source: str) -> bool:
    return source.endswith("|") and not source.startswith("\0")


def read_data_dir(folder: Path, *, text: bool = True) -> list[Utterance]:
    """The utterances in order of id. With `text` false, transcripts are not even opened."""
    problems: list[str] = []
    utterances = inspect_data_dir(folder, problems, text=text)
    if problems:
        raise UserError(f"{folder} is not a valid data directory:{listing(problems)}")
    return utterances


def inspect_data_dir(folder: Path, problems: list[str], *, text: bool = True) -> list[Utterance]:
    """As much of the directory as can be read; all that is wrong is added to `problems`."""
    if not (folder / "wav.scp").is_file():
        raise UserError(
            f"{folder} is not a data directory: it has no wav.scp; `digitkern prepare` makes one "
            "from a folder of recordings"
        )
    sources = read_table(folder / "wav.scp", problems)
    problems += [
        f"{folder / 'wav.scp'}:{entry.line}: {key} has no path"
        for key, entry in sources.items()
        if not entry.value
    ]
    segmented = (folder / "segments").exists()
    index = folder / ("segments" if segmented else "wav.scp")
    keys = read_table(index, problems) if segmented else sources
    if not keys:
        problems.append(f"{index} is empty")
    texts = _read_joined(folder / "text", keys, index, problems) if text else {}
    speakers = _read_joined(folder / "utt2spk", keys, index, problems)
    problems += [
        f"{folder / 'utt2spk'}:{entry.line}: expected one speaker after {key}, got {entry.value!r}"
        for key, entry in speakers.items()
        if len(entry.value.split()) != 1
    ]
    # Kaldi's convention for unknown speakers is that each utterance is its own speaker.
    if all(key == entry.value for key, entry in speakers.items()):
        speakers = {}

    utterances = []
    for key in sorted(keys):
        segment = None
        if segmented:
            try:
                segment = _parse_segment(keys[key].value, sources)
            except ValueError as error:
                problems.append(f"{index}:{keys[key].line}: {error}")
                continue
        words, speaker = (table[key].words if key in table else "" for table in (texts, speakers))
        source = sources[segment.recording if segment else key].value
        utterances.append(Utterance(key, source, words, speaker, segment))
    return utterances


def _read_joined(
    path: Path, keys: dict[str, Entry], index: Path, problems: list[str]
) -> dict[str, Entry]:
    """An optional table, which must have the same keys as the table at `index`."""
    if not path.exists():
        return {}
    table = read_table(path, problems)
    for name, entries, other_name, others in (
        (index, keys, path, table),
        (path, table, index, keys),
    ):
        problems += [
            f"{name}:{entry.line}: {key} is missing from {other_name}"
            for key, entry in entries.items()
            if key not in others
        ]
    return table


def _parse_segment(value: str, sources: dict[str, Entry]) -> Segment:
    try:
        recording, first, last = value.split()
        start, end = float(first), float(last)
    except ValueError:
        raise ValueError(
            f"expected a recording, a start and an end in seconds such as 1.25, got {value!r}"
        ) from None
    if canonical(recording) not in sources:
        raise ValueError(f"recording {recording} is missing from wav.scp")
    if not (0 <= start < math.inf and (start < end < math.inf or end == -1)):
        raise ValueError(f"the start ({first}) must be 0 or more, and before the end ({last})")
    return Segment(canonical(recording), start, None if end == -1 else end)


def input_paths(folder: Path, utterances: Iterable[Utterance]) -> list[Path | str]:
    """Every file that reading the directory opens."""
    return [folder, *(folder / name for name in TABLES), *(u.source for u in utterances)]


def summary(utterances: Sequence[Utterance]) -> str:
    labels = {word for u in utterances for word in u.text.split()}
    speakers = {u.speaker for u in utterances} - {""}
    return (
        f"{len(utterances)} utterances, {len(labels)} labels, {len(speakers) or 'unknown'} speakers"
    )


def write_data_dir(folder: Path, utterances: Sequence[Utterance]) -> None:
    write_data_dirs({folder: utterances})


def write_data_dirs(parts: Mapping[Path, Sequence[Utterance]]) -> None:
    """Writes the tables by Kaldi's rules. No folder changes until all have been written."""
    outputs.write_folders({folder: _tables(part) for folder, part in parts.items()}, DATA_DIR)


def _tables(utterances: Sequence[Utterance]) -> dict[str, str]:
    by_speaker = defaultdict(list)
    for utterance in utterances:
        by_speaker[utterance.speaker or utterance.id].append(utterance.id)
    tables = {
        "wav.scp": {u.segment.recording if u.segment else u.id: u.source for u in utterances},
        "utt2spk": {u.id: u.speaker or u.id for u in utterances},
        "spk2utt": {speaker: " ".join(sorted(ids)) for speaker, ids in by_speaker.items()},
    }
    if any(u.text for u in utterances):
        tables["text"] = {u.id: u.text for u in utterances}
    if segments := {u.id: u.segment for u in utterances if u.segment}:
        tables["segments"] = {
            k: f"{s.recording} {s.start} {s.end or -1}" for k, s in segments.items()
        }
    return {name: format_table(table) for name, table in tables.items()}
