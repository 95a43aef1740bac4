"""The inputs and outputs of `recognize`."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import click

from digitkern.base.outputs import Kind, answers_to, write_text
from digitkern.base.run import Run
from digitkern.cli.options import log
from digitkern.cli.results import AnswerForm
from digitkern.corpus import audio
from digitkern.corpus.datadir import Utterance, input_paths, is_pipe, read_data_dir
from digitkern.corpus.tables import read_table
from digitkern.data.shards import Shard
from digitkern.recognition.model import Model
from digitkern.recognition.recognize import Decoding, recognize_archive
from digitkern.recognition.sequence import recognize_audio
from digitkern.scoring.answers import Answer, ctm_lines, json_line, text_line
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
        if len(inputs) == 1 and inputs[0] != "-" and first.is_dir():
            utterances = read_data_dir(first, text=False)
            return cls(utterances, input_paths(first, utterances))
        if all(hdf.is_hdf5(Path(name)) for name in inputs):
            return cls([], inputs)
        files = [
            Utterance(name, audio.STANDARD_INPUT) if name == "-" else _file(name) for name in inputs
        ]
        return cls(files, inputs, "\t")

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


def _file(name: str) -> Utterance:
    """A path is never a command, even if it ends in |."""
    return Utterance(name, audio.LITERAL + name if is_pipe(name) else name)


@dataclass(frozen=True)
class Answering:
    model: Model
    reading: audio.Reading
    decoding: Decoding
    form: AnswerForm
    run: Run

    def batch(self, source: Source, shard: Shard | None, output: Path | None) -> int:
        decoding, utterances = self.decoding, source.utterances
        if utterances:
            if shard:
                shard, utterances = (
                    shard.of(utterances),
                    sharding.share(utterances, shard, decoding.adapt),
                )
            answers = self._recognize(utterances)
        else:
            archive = read_part([Path(path) for path in source.paths], None, shard)
            if decoding.sequence or (archive.shard and decoding.adapt):
                raise click.UsageError(
                    "--sequence, and --adapt on a shard, need audio, not an archive."
                )
            shard, answers = (
                archive.shard,
                recognize_archive(self.model, archive, decoding, self.run),
            )
        text = "".join(self._format(answer, source.separator) for answer in answers)
        if not output:
            click.echo(text, nl=False, color=True)
        elif shard:
            model = hashlib.sha256(Path(self.model.name).read_bytes()).digest()
            form = [self.form, self.reading.channel]
            write_text(
                output,
                source.output_kind,
                sharding.header(shard.of([shard.corpus, model, decoding, form])) + text,
            )
        else:
            write_text(output, source.output_kind, text)
        return _complain(answers, utterances)

    def serve(self, lines: Iterable[str]) -> int:
        """Answers each path at once. A bad one gets an empty label, so that no caller waits."""
        status = 0
        for line in lines:
            if name := line.rstrip("\r\n"):
                [answer] = self._recognize([_file(name)])
                status |= _complain([answer], [])
                click.echo(self._format(answer, "\t") or f"{name}\t\n", nl=False, color=True)
        return status

    def _recognize(self, utterances: Sequence[Utterance]) -> list[Answer]:
        distinct = list({utterance.id: utterance for utterance in utterances}.values())
        answers = {
            a.id: a
            for a in recognize_audio(self.model, distinct, self.reading, self.decoding, self.run)
        }
        return [answers[utterance.id] for utterance in utterances]

    def _format(self, answer: Answer, separator: str) -> str:
        if self.form.as_json:
            return json_line(answer, self.decoding.sequence) + "\n"
        if answer.problem:
            return ""
        if self.form.ctm:
            return "".join(line + "\n" for line in ctm_lines(answer))
        return text_line(answer, separator, self.form.confidence or bool(self.form.n_best)) + "\n"


def _complain(answers: Sequence[Answer], utterances: Sequence[Utterance]) -> int:
    """Names the recordings that got no answer; the exit status."""
    by_id = {utterance.id: utterance for utterance in utterances}
    for answer in answers:
        if answer.problem:
            known = by_id.get(answer.id, Utterance(answer.id, answer.id))
            log.error("Error: %s", audio.describe(known, answer.problem))
    return int(any(answer.problem for answer in answers))
