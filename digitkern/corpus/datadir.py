"""Kaldi data directories: wav.scp, and optionally text, utt2spk and segments."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from digitkern.base import outputs
from digitkern.base.errors import UserError
from digitkern.corpus.faults import Fault, fault_listing
from digitkern.corpus.spelling import LOOK_ALIKES, look_alikes
from digitkern.corpus.tables import Entry, canonical, duplicate_key, format_table, read_entries

TABLES = ("wav.scp", "text", "utt2spk", "spk2utt", "segments", "utt2split")
DATA_DIR = outputs.FolderKind("a data directory", "wav.scp", TABLES)


@dataclass(frozen=True, slots=True)
class Segment:
    recording: str
    start: float
    end: float | None  # None is the end of the recording
    channel: int | None = None  # from 0; None leaves it to the reader


@dataclass(frozen=True, slots=True)
class Utterance:
    id: str
    source: str  # a path, or a shell command that ends in |
    text: str = ""  # words with one space between them; empty if unknown
    speaker: str = ""  # empty if unknown
    segment: Segment | None = None
    split: str = ""  # the part that its corpus puts it in, such as test; empty if there is none


def has_strings(utterances: Sequence[Utterance]) -> bool:
    return any(" " in utterance.text for utterance in utterances)


def is_pipe(source: str) -> bool:
    return source.endswith("|") and not source.startswith("\0")


def read_data_dir(folder: Path, *, text: bool = True) -> list[Utterance]:
    """The utterances in order of id. With `text` false, transcripts are not even opened."""
    faults: list[Fault] = []
    utterances = inspect_data_dir(folder, faults, text=text)
    refuse_faults(folder, faults)
    return utterances


def refuse_faults(folder: Path, faults: Sequence[Fault]) -> None:
    if faults:
        raise UserError(
            f"{folder} is not a valid data directory:{fault_listing(faults)}\n"
            "Correct the tables, or make a consistent copy with `digitkern mend --repair`"
        )


def inspect_data_dir(folder: Path, faults: list[Fault], *, text: bool = True) -> list[Utterance]:
    """As much of the directory as can be read; all that is wrong is added to `faults`."""
    if not (folder / "wav.scp").is_file():
        raise UserError(
            f"{folder} is not a data directory: it has no wav.scp; `digitkern prepare` makes one "
            "from a folder of recordings"
        )
    sources = _read(folder / "wav.scp", faults)
    faults += [
        Fault("no path", f"{folder / 'wav.scp'}:{entry.line}: {key} has no path", key)
        for key, entry in sources.items()
        if not entry.value
    ]
    segmented = (folder / "segments").exists()
    index = folder / ("segments" if segmented else "wav.scp")
    keys = _read(index, faults) if segmented else sources
    if not keys:
        faults.append(Fault("empty tables", f"{index} is empty"))
    texts = _read_joined(folder / "text", keys, index, faults) if text else {}
    speakers = _read_joined(folder / "utt2spk", keys, index, faults)
    for key, entry in speakers.items():
        if len(entry.words.split()) != 1:
            problem = f"expected one speaker after {key}, got {entry.value!r}"
            faults.append(Fault("speakers", f"{folder / 'utt2spk'}:{entry.line}: {problem}", key))
    speakers = _if_known(speakers)
    faults += _name_faults(folder, texts, speakers)
    # Kaldi's scripts do not keep this table in step with the others, so it may have other keys.
    splits = _read(folder / "utt2split", faults) if (folder / "utt2split").exists() else {}

    utterances = []
    for key in sorted(keys):
        segment = None
        if segmented:
            try:
                segment = _parse_segment(keys[key].value, sources)
            except ValueError as error:
                faults.append(Fault("segments", f"{index}:{keys[key].line}: {error}", key))
                continue
        words, speaker, split = (
            t[key].words if key in t else "" for t in (texts, speakers, splits)
        )
        source = sources[segment.recording if segment else key].value
        utterances.append(Utterance(key, source, words, speaker, segment, split))
    return utterances


def check_spelling(folder: Path) -> None:
    """Refuses names that look alike in a folder that may have only `text` and `utt2spk`."""
    paths = folder / "text", folder / "utt2spk"
    texts, speakers = (dict(read_entries(path)) if path.exists() else {} for path in paths)
    if faults := list(_name_faults(folder, texts, _if_known(speakers))):
        raise UserError(f"{folder} has {LOOK_ALIKES}:{fault_listing(faults)}")


def _if_known(speakers: dict[str, Entry]) -> dict[str, Entry]:
    """Kaldi's convention for unknown speakers is that each utterance is its own speaker."""
    return {} if all(key == entry.words for key, entry in speakers.items()) else speakers


def _name_faults(
    folder: Path, texts: Mapping[str, Entry], speakers: Mapping[str, Entry]
) -> Iterator[Fault]:
    """Labels, or speakers, that look alike in the folder's `text` and `utt2spk`."""
    for kind, name, table in (("labels", "text", texts), ("speakers", "utt2spk", speakers)):
        path = str(folder / name)
        uses = ((word, f"{path}:{e.line}") for e in table.values() for word in e.words.split())
        yield from look_alikes(kind, uses)


def _read(path: Path, faults: list[Fault]) -> dict[str, Entry]:
    table: dict[str, Entry] = {}
    for key, entry in read_entries(path):
        if (first := table.setdefault(key, entry)) != entry:
            spoiled = "" if first.words == entry.words else key
            faults.append(Fault("duplicate keys", duplicate_key(path, key, first, entry), spoiled))
    return table


def _read_joined(
    path: Path, keys: dict[str, Entry], index: Path, faults: list[Fault]
) -> dict[str, Entry]:
    """An optional table, which must have the same keys as the table at `index`."""
    if not path.exists():
        return {}
    table = _read(path, faults)
    for name, entries, other_name, others in (
        (index, keys, path, table),
        (path, table, index, keys),
    ):
        kind = f"missing from {other_name}"
        faults += [
            Fault(kind, f"{name}:{entry.line}: {key} is {kind}", key)
            for key, entry in entries.items()
            if key not in others
        ]
    return table


def _parse_segment(value: str, sources: dict[str, Entry]) -> Segment:
    try:
        recording, first, last, *rest = canonical(value).split()
        start, end = float(first), float(last)
        (channel,) = map(int, rest) if rest else [None]
    except ValueError:
        raise ValueError(
            "expected a recording, a start and an end in seconds such as 1.25, and perhaps a "
            f"channel, got {value!r}"
        ) from None
    if recording not in sources:
        raise ValueError(f"recording {recording} is missing from wav.scp")
    if not (0 <= start < math.inf and (start < end < math.inf or end == -1)):
        raise ValueError(f"the start ({first}) must be 0 or more, and before the end ({last})")
    if channel is not None and channel < 0:
        raise ValueError(f"the channel ({channel}) must be 0 or more")
    return Segment(recording, start, None if end == -1 else end, channel)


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
    if segments := {u.id: _format_segment(u.segment) for u in utterances if u.segment}:
        tables["segments"] = segments
    if splits := {u.id: u.split for u in utterances if u.split}:
        tables["utt2split"] = splits
    return {name: format_table(table) for name, table in tables.items()}


def _format_segment(segment: Segment) -> str:
    channel = "" if segment.channel is None else f" {segment.channel}"
    return f"{segment.recording} {segment.start} {segment.end or -1}{channel}"
