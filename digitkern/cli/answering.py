"""The inputs and outputs of `recognize`."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import click

from digitkern.api import Recognizer
from digitkern.base.outputs import Kind, answers_to, write_text
from digitkern.cli.options import log
from digitkern.cli.results import AnswerForm
from digitkern.corpus import audio
from digitkern.corpus.datadir import Utterance, input_paths, read_data_dir
from digitkern.corpus.tables import read_table
from digitkern.data.archive import NO_WORD
from digitkern.data.shards import Shard
from digitkern.recognition.inputs import file_utterance
from digitkern.scoring.answers import Answer
from digitkern.scoring.lines import ctm_lines, json_line, n_best_lines, text_line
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
            Utterance(name, audio.STANDARD_INPUT) if name == "-" else file_utterance(name)
            for name in inputs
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
        if not output:
            click.echo(text, nl=False, color=True)
        elif shard:
            model = hashlib.sha256(Path(recognizer.model.name).read_bytes()).digest()
            form = [self.form, recognizer.reading.channel]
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
                [answer] = self.recognizer.recognize_all([file_utterance(name)])
                status |= self._complain([answer], [])
                click.echo(self._format(answer, "\t") or f"{name}\t\n", nl=False, color=True)
        return status

    def _format(self, answer: Answer, separator: str) -> str:
        form = self.form
        if form.as_json:
            lines = [json_line(answer)]
        elif answer.error:
            lines = []
        elif form.ctm:
            lines = ctm_lines(answer)
        elif form.n_best and answer.is_string:
            lines = n_best_lines(answer, separator)
        else:
            lines = [text_line(answer, separator, form.confidence or bool(form.n_best))]
        return "".join(line + "\n" for line in lines)

    def _complain(self, answers: Sequence[Answer], utterances: Sequence[Utterance]) -> int:
        """Says why recordings got no answer, or <unk> unasked; the exit status."""
        by_id = {utterance.id: utterance for utterance in utterances}
        for answer in answers:
            if answer.error:
                known = by_id.get(answer.id, Utterance(answer.id, answer.id))
                log.error("Error: %s", audio.describe(known, answer.error))
            elif answer.reason and (answer.heard or not self.recognizer.request.rejecting):
                log.warning("%s gets %s, as %s", answer.id, NO_WORD, answer.reason)
        return int(any(answer.error for answer in answers))
