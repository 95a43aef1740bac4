"""Manifests, which list a recording on each line: CSV, TSV or JSON Lines."""

import json
import logging
import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from digitkern.base.errors import UserError
from digitkern.corpus.faults import Fault, fault_listing
from digitkern.corpus.listed import WHOLE, Listed, Span, parse_seconds, parse_span
from digitkern.corpus.paths import Locator
from digitkern.corpus.sheets import Row, find_columns, read_sheet
from digitkern.corpus.spelling import respellings
from digitkern.corpus.tables import token, words

log = logging.getLogger(__name__)

_COLUMNS = {
    column: spellings.split()
    for column, spellings in {
        "path": "path file filename filepath wav audio audiofilepath audiopath wavfilename",
        "label": "label word digit class command",
        "text": "text transcript transcription",
        "sentence": "sentence",
        "speaker": "speaker speakerid speakername speakers spk spkid clientid",
        "split": "split subset partition",
        "start": "start starttime begin begintime",
        "end": "end endtime stop",
        "onset": "onset",
        "offset": "offset",
        "duration": "duration",
        "other times": "startms endms startsample endsample",
    }.items()
}
_WORDS = ("label", "text", "sentence")  # the first of these that a manifest has is read
_PUNCTUATION = '.,;:!?"()«»“”„¿¡…。、，！？؟،؛।'


def read_manifest(manifest: Path, text: str) -> list[Listed] | None:
    """What the manifest lists, or None if the text is no manifest."""
    faults: list[Fault] = []
    if (rows := _read_rows(manifest, text, faults)) is None:
        return None
    columns = {column for row in rows for column in row.cells}
    kind = next((column for column in _WORDS if column in columns), "label")
    required = [
        column for column in ("path", kind, "speaker") if column in {*columns, "path", kind}
    ]
    timing = _timing(manifest, columns)
    locate = Locator(manifest.parent)
    listed, lines = [], dict[tuple[Path, Span], int]()
    for line, cells in rows:
        place = f"{manifest}:{line}"
        if empty := [column for column in required if not token(cells.get(column, ""))]:
            faults.append(Fault("empty cells", f"{place}: no {' or '.join(empty)}"))
            continue
        try:
            span = _span(cells, *timing) if timing else WHOLE
        except ValueError as error:
            faults.append(Fault("times", f"{place}: {error}"))
            continue
        # Common Voice keeps its audio in clips/.
        tries = (locate(os.path.join(folder, cells["path"])) for folder in ("", "clips"))
        if not (path := next(filter(os.path.isfile, tries), None)):
            problem = (
                f"no such file: {locate(cells['path'])} (paths count from the manifest's folder)"
            )
            faults.append(Fault("missing files", f"{place}: {problem}"))
        elif (first := lines.setdefault((path, span), line)) != line:
            faults.append(Fault("repeats", f"{place}: {cells['path']} is already on line {first}"))
        else:
            speaker, split = token(cells.get("speaker", "")), token(cells.get("split", "")).lower()
            listed.append(Listed(path, words(cells[kind]), speaker, split, span, place))
    if faults:
        raise UserError(f"{manifest} has rows that cannot be used:{fault_listing(faults)}")
    labels = [item.label for item in listed]
    if kind != "text":
        labels = _joined(manifest, labels) if kind == "label" else _as_spoken(labels)
    return [item._replace(label=label) for item, label in zip(listed, labels, strict=True)]


def _read_rows(manifest: Path, text: str, faults: list[Fault]) -> list[Row] | None:
    if re.match(r"\s*(\[\s*)?\{", text):
        return list(_json_lines(manifest, text, faults))
    # In Common Voice's tables a quotation mark is part of the sentence.
    quoted = not text.startswith("client_id\t")
    return read_sheet(manifest, text, _COLUMNS, _is_header, faults, quoted=quoted)


def _is_header(columns: Collection[str]) -> bool:
    return "path" in columns and any(column in columns for column in _WORDS)


def _json_lines(manifest: Path, text: str, faults: list[Fault]) -> Iterator[Row]:
    for line, content in enumerate(text.split("\n"), 1):
        if not (content := content.strip().lstrip("\ufeff")):
            continue
        try:
            item = json.loads(content, parse_int=str, parse_float=lambda n: n.removesuffix(".0"))
        except (ValueError, RecursionError):
            item = None
        if not isinstance(item, dict):
            problem = 'expected one whole JSON object on each line, as in {"audio_filepath": ...}'
            faults.append(Fault("not JSON Lines", f"{manifest}:{line}: {problem}"))
            continue
        values = list(item.values())
        cells = {name: values[at[0]] for name, at in _json_columns(tuple(item)).items()}
        if odd := [name for name, value in cells.items() if not isinstance(value, str | None)]:
            faults.append(Fault("values", f"{manifest}:{line}: {odd[0]} must be text or a number"))
        else:
            yield Row(line, {name: value.strip() for name, value in cells.items() if value})


@lru_cache
def _json_columns(keys: tuple[str, ...]) -> dict[str, list[int]]:
    return find_columns(keys, _COLUMNS)


def _timing(manifest: Path, columns: Collection[str]) -> tuple[str, str] | None:
    """The columns that hold a span's start, and its end or its duration."""
    if "other times" in columns:
        raise UserError(f"{manifest} has times that are not in seconds; give start and end so")
    if not (
        start := next((name for name in ("start", "onset", "offset") if name in columns), None)
    ):
        if "end" in columns:
            raise UserError(f"{manifest} has a column for the end of a span, but none named start")
        return None
    for end in ("end", "offset", "duration"):
        if end in columns and end != start:
            return start, end
    raise UserError(f"{manifest} has a column {start}, but none named end or duration")


def _span(cells: Mapping[str, str], start: str, end: str) -> Span:
    first, last = cells.get(start, ""), cells.get(end, "")
    if start == "offset":  # NeMo leaves out what is the whole recording's
        first = first or "0"
        if not last:
            return parse_seconds(first), None
    if not (first and last):
        raise ValueError(f"no {end if first else start}")
    if end == "duration":
        last = str(parse_seconds(first) + parse_seconds(last))
    return parse_span(first, last)


def _joined(manifest: Path, labels: Sequence[str]) -> list[str]:
    """Each as one label, with a warning if they are plainly strings of words."""
    phrases = sorted({label for label in labels if " " in label})
    vocabulary = {word for phrase in phrases for word in phrase.split()}
    numbers = [phrase for phrase in phrases if phrase.replace(" ", "").isdigit()]
    if numbers or len(phrases) > len(vocabulary) or len(phrases) > max(5, len(labels) / 2):
        example = (numbers or phrases)[0]
        log.warning(
            "%s: each value of the label column is one label, so %r becomes %s; if these are "
            "strings of words, name the column text",
            *(manifest, example, token(example)),
        )
    return [label.replace(" ", "_") for label in labels]


def _as_spoken(sentences: Sequence[str]) -> list[str]:
    """Prose without its punctuation, and with each word in its commonest case."""
    bare = [
        [word for each in sentence.split() if (word := each.strip(_PUNCTUATION))]
        or [token(sentence)]
        for sentence in sentences
    ]
    usual = respellings(word for sentence in bare for word in sentence)
    return [" ".join(usual.get(word, word) for word in sentence) for sentence in bare]
