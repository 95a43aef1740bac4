"""The inputs and outputs of `recognize`."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import click

from digitkern.api import Recognizer
from digitkern.base.errors import BadRecording
from digitkern.base.outputs import ANSWERS_CSV, Kind, answers_to, write_text
from digitkern.cli.options import log
from digitkern.cli.results import AnswerForm
from digitkern.corpus import audio
from digitkern.corpus.datadir import Utterance, input_paths
from digitkern.corpus.tables import read_table
from digitkern.data.archive import NO_WORD
from digitkern.data.shards import Shard
from digitkern.recognition.inputs import file_utterance, folder_utterances, is_data_dir
from digitkern.scoring.answers import Answer
from digitkern.scoring.lines import csv_table, ctm_lines, json_line, n_best_lines, text_line
from digitkern.store import hdf
from digitkern.store.archives import read_archive, read_part
from digitkern.workflows import sharding


@dataclass(frozen=True)
class Source:
    """Recordings, or else archives at `paths`."""

    utterances: Sequence[Utterance]
    paths: Sequence[Path | str]
    separator: str = " "

    @classmethod
    def of(cls, inputs: Sequence[str]) -> "Source":
        first = Path(inputs[0])
        if len(inputs) == 1 and inputs[0] != "-" and is_data_dir(first):
            utterances = folder_utterances(first)
            return cls(utterances, input_paths(first, utterances))
        if all(hdf.is_hdf5(Path(name)) for name in inputs):
            return cls([], inputs)
        files = [utterance for name in inputs for utterance in _files(name)]
        return cls(files, [each.source.removeprefix(audio.LITERAL) for each in files], "\t")

    @property
    def output_kind(self) -> Kind:
        return answers_to(self._references)

    def _references(self) -> dict[str, str]:
        """Only to tell earlier answers from a transcript; recognition never sees them."""
        if not self.utterances:
            indexes = (read_archive(Path(path)).index for path in self.paths)
            return {item.id: item.label for index in indexes for item in index.items()}
        text = Path(self.paths[0]) / "text"
        table = read_table(text, []) if text.is_file() else {}
        return {u.id: table[u.id].words if u.id in table else "" for u in self.utterances}


def _files(name: str) -> list[Utterance]:
    if name == "-":
        return [Utterance(name, audio.STANDARD_INPUT)]
    if not os.path.isdir(name):
        return [file_utterance(name)]
    if is_data_dir(Path(name)):
        raise click.UsageError(f"{name} is a data directory, which must be the only input.")
    return folder_utterances(Path(name))


@dataclass(frozen=True)
class Answering:
    recognizer: Recognizer
    form: AnswerForm

    def batch(self, source: Source, shard: Shard | None, output: Path | None) -> int:
        recognizer, utterances = self.recognizer, source.utterances
        request = recognizer.request
        if utterances:
            if shard:
                shard = shard.of(utterances)
                utterances = sharding.share(utterances, shard, request.adapt)
            answers = recognizer.recognize_all(utterances)
        else:
            archive = read_part([Path(path) for path in source.paths], None, shard)
            if archive.shard and request.adapt:
                raise click.UsageError("--adapt on a shard needs audio, not an archive.")
            shard, answers = archive.shard, recognizer.recognize_all(archive)
        text = "".join(self._format(answer, source.separator) for answer in answers)
        if table := self.form.csv:
            named = recognizer.each_channel or recognizer.reading.channel is not None
            named = named or any(answer.channel for answer in answers)
            write_text(table, ANSWERS_CSV, csv_table(answers, named))
        if not output:
            if str(table) not in ("-", "/dev/stdout"):
                click.echo(text, nl=False, color=True)
        elif shard:
            model = hashlib.sha256(Path(recognizer.model.name).read_bytes()).digest()
            form = [
                self.form,
                replace(recognizer.reading, allow_pipes=False),
                recognizer.each_channel,
            ]
            write_text(
                output,
                source.output_kind,
                sharding.header(shard.of([shard.corpus, model, request, form])) + text,
            )
        else:
            write_text(output, source.output_kind, text)
        return self._complain(answers, utterances)

    def serve(self, lines: Iterable[str]) -> int:
        """Answers each path at once. A bad one gets an empty label, so that no caller waits."""
        status = 0
        for line in lines:
            if name := line.rstrip("\r\n"):
                answers = self.recognizer.recognize_all([file_utterance(name)])
                status |= self._complain(answers, [])
                texts = (self._format(a, "\t") or f"{self._name(a)}\t\n" for a in answers)
                click.echo("".join(texts), nl=False, color=True)
        return status

    def listen(self, name: str, pause: float | None) -> int:
        """Answers each string in a pipe's audio. What is left is answered however the pipe ends."""
        from digitkern.cli.live import until_interrupted
        from digitkern.corpus.live import open_live

        if name == "-" and os.isatty(0):
            raise click.UsageError(
                "--live needs audio from a pipe, as in `arecord | digitkern ...`."
            )
        try:
            with until_interrupted(name) as pipe:
                source = open_live(pipe, self.recognizer.reading)
                stream = self.recognizer.stream(source.rate, source.channels, end_pause=pause)
                try:
                    for block in source.blocks:
                        self._show(stream.feed(block), name)
                finally:
                    self._show(stream.close(), name)
        except BadRecording as error:
            raise BadRecording(f"{'standard input' if name == '-' else name}: {error}") from None
        return 0

    def _show(self, answers: Sequence[Answer], name: str) -> None:
        for answer in answers:
            text = self._format(_renamed(answer, name), "\t", live=True)
            click.echo(text, nl=False, color=True)
            self._complain([_renamed(answer, f"the string at {answer.start:.2f} s")], [])

    def _name(self, answer: Answer) -> str:
        return f"{answer.id}:{answer.channel}" if self.recognizer.each_channel else answer.id

    def _format(self, answer: Answer, separator: str, live: bool = False) -> str:
        """A live string is known by its times, and not by a name."""
        form, name = self.form, self._name(answer)
        place: dict[str, float] = (
            {"channel": answer.channel} if self.recognizer.each_channel else {}
        )
        if live:
            start, end = round(answer.start or 0, 3), round(answer.end or 0, 3)
            name = separator.join([f"{start:.2f}", f"{end:.2f}", *map(str, place.values())])
            place |= {"start": start, "end": end}
        if form.as_json:
            lines = [json_line(answer, **place)]
        elif answer.error:
            lines = []
        elif form.ctm:
            lines = ctm_lines(answer)
        elif form.n_best and answer.is_string:
            lines = n_best_lines(_renamed(answer, name), separator)
        else:
            with_confidence = form.confidence or bool(form.n_best)
            lines = [text_line(_renamed(answer, name), separator, with_confidence)]
        return "".join(line + "\n" for line in lines)

    def _complain(self, answers: Sequence[Answer], utterances: Sequence[Utterance]) -> int:
        """Says why recordings got no answer, or <unk> unasked; the exit status."""
        by_id = {utterance.id: utterance for utterance in utterances}
        for answer in answers:
            if answer.error:
                known = by_id.get(answer.id, Utterance(answer.id, answer.id))
                log.error("Error: %s", audio.describe(known, answer.error))
            elif answer.reason and (answer.heard or not self.recognizer.request.rejecting):
                log.warning("%s gets %s, as %s", self._name(answer), NO_WORD, answer.reason)
        return int(any(answer.error for answer in answers))


def _renamed(answer: Answer, name: str) -> Answer:
    return answer._replace(item=answer.item._replace(id=name))
