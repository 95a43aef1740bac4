"""The public API, which the commands call too. It prints nothing, and logs to "digitkern"."""

import contextlib
import dataclasses
import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypedDict, TypeVar, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from digitkern.base.errors import BadRecording as BadRecording
from digitkern.base.errors import SettingError as SettingError
from digitkern.base.errors import UserError as UserError
from digitkern.base.run import Run
from digitkern.base.settings import Recipe
from digitkern.base.threads import one_blas_thread, usable_cores
from digitkern.corpus import audio
from digitkern.corpus.datadir import Utterance, read_data_dir
from digitkern.data.archive import Archive
from digitkern.recognition.decoder import Decoder, Opener
from digitkern.recognition.inputs import array_clips, file_utterance
from digitkern.recognition.model import Model
from digitkern.recognition.request import Request
from digitkern.scoring.answers import Alternative as Alternative
from digitkern.scoring.answers import Answer as Answer
from digitkern.scoring.answers import Word as Word
from digitkern.store.models import read_model, write_model

logging.getLogger("digitkern").addHandler(logging.NullHandler())

File = str | os.PathLike[str]
Audio = File | ArrayLike
"""A file, or samples: integer or float, mono or with channels on either axis."""

Group = TypeVar("Group", Request, audio.Reading)


class Options(TypedDict, total=False):
    """The options of `digitkern recognize`."""

    adapt: bool
    reject: bool
    reject_threshold: float | None
    n_best: int
    sequence: bool
    num_words: int | str | tuple[int, int] | None
    choices: File | Iterable[str] | None
    check: str | None
    channel: int | None
    allow_pipes: bool
    raw_rate: int | None
    raw_encoding: str
    raw_channels: int
    nj: int | None


def load(path: File) -> "Recognizer":
    """The recogniser in a model file."""
    with _call():
        return Recognizer(read_model(Path(path)))


def train(
    data: File,
    *,
    seed: int = 0,
    nj: int | None = None,
    skip_bad: bool = False,
    noise_dir: File | None = None,
    **settings: bool | float | str | None,
) -> "Recognizer":
    """A recogniser trained on a data directory, or on an archive of features.

    The keywords are the options of `digitkern train`, such as `encoder="whisper-tiny"`.
    """
    from digitkern.workflows.train import Corpus, train_corpus

    reading, others = _with_own(audio.Reading(), settings)
    recipe, run = Recipe.of(others), _run(nj, seed, skip_bad)
    recipe.copies.check_noise(noise_dir)
    noises = None if noise_dir is None else Path(noise_dir)
    with _call():
        return Recognizer(train_corpus(Corpus.open(Path(data)), recipe, reading, noises, run))


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Recognizer:
    """A model, with the options that it recognises by. Get one from `load` or `train`.

    It never changes, so threads may share it.
    """

    model: Model
    request: Request = dataclasses.field(default_factory=Request)
    reading: audio.Reading = dataclasses.field(default_factory=audio.Reading)
    nj: int | None = None

    def __repr__(self) -> str:
        return f"<digitkern.Recognizer of {len(self.labels)} labels from {self.model.name}>"

    @property
    def labels(self) -> tuple[str, ...]:
        return self.model.labels

    def using(self, **options: Unpack[Options]) -> "Recognizer":
        """The same model with these options for every call. A list of choices is read only once."""
        if not options:
            return self
        request, others = _with_own(self.request, options)
        reading, others = _with_own(self.reading, others)
        nj = others.pop("nj", self.nj)
        if others:
            raise SettingError(f"there is no option {min(others)!r}")
        recognizer = Recognizer(self.model, request, reading, nj)
        with _call():
            recognizer.decoder  # noqa: B018 (a wrong option fails here, not at the first recording)
        return recognizer

    @cached_property
    def decoder(self) -> Decoder:
        decoder = Decoder.of(self.model, self.request, _run(self.nj))
        return dataclasses.replace(decoder, fingerprints=False)

    def recognize(
        self, recording: Audio, rate: int | None = None, **options: Unpack[Options]
    ) -> Answer:
        """The answer for one file, or for samples at `rate`. Raises `BadRecording`."""
        [answer] = self.recognize_all([recording], rate, **options)
        if answer.error:
            name = answer.id if isinstance(recording, str | os.PathLike) else "the samples"
            raise BadRecording(f"{name}: {answer.error}")
        return answer

    def recognize_all(
        self,
        recordings: File | Iterable[Audio | Utterance] | Archive,
        rate: int | None = None,
        **options: Unpack[Options],
    ) -> list[Answer]:
        """An answer for each of some files or arrays, or for each utterance of a data directory.

        A bad recording does not stop the others: its answer has an `error`.
        """
        recognizer = self.using(**options)
        with _call():
            if isinstance(recordings, Archive):
                return recognizer.decoder.archive(recordings)
            inputs = _listed(recordings)
            if all(isinstance(each, Utterance) for each in inputs):
                return recognizer.decoder.utterances(inputs, recognizer.reading)
            return recognizer.decoder.recordings(recognizer._openers(inputs, rate))

    def embed(
        self, recordings: File | Iterable[Audio], rate: int | None = None
    ) -> NDArray[np.float32]:
        """A row for each recording of one word: the vector that the SVM takes, before scaling."""
        with _call():
            return self.decoder.vectors(self._openers(_listed(recordings), rate))

    def enrol(
        self, data: File, *, trust_labels: bool = False, skip_bad: bool = False
    ) -> "Recognizer":
        """A recogniser improved by the labelled takes in a data directory."""
        from digitkern.workflows.enrol import enrol

        with _call():
            takes, run = read_data_dir(Path(data)), _run(self.nj, skip_bad=skip_bad)
            model = enrol(self.model, takes, str(data), self.reading, run, trust_labels)
        return dataclasses.replace(self, model=model)

    def save(self, path: File) -> None:
        """Writes the model. A file that is there already is replaced only if it is a model too."""
        with _call():
            write_model(Path(path), self.model)

    def _openers(self, inputs: list[Any], rate: int | None) -> list[Opener]:
        own_rate, openers = self.model.frontend.settings.sample_frequency, []
        for place, each in enumerate(inputs):
            if isinstance(each, Utterance):
                openers += self.decoder.openers([each], self.reading)
            elif rate is None:
                raise SettingError("samples need their rate, as in recognize(samples, 16000)")
            else:
                limits = own_rate, self.reading, self.decoder.longest
                openers.append(partial(array_clips, str(place), each, rate, *limits))
        return openers


def _listed(recordings: File | Iterable[Audio | Utterance]) -> list[Any]:
    """An utterance for each file, and each array as it is."""
    if isinstance(recordings, str | os.PathLike):
        return read_data_dir(Path(recordings), text=False)
    return [
        file_utterance(os.fspath(each)) if isinstance(each, str | os.PathLike) else each
        for each in recordings
    ]


def _with_own(group: Group, values: Mapping[str, Any]) -> tuple[Group, dict[str, Any]]:
    """The group with those of the values that are its fields, and the other values."""
    own = {key: value for key, value in values.items() if key in vars(group)}
    return dataclasses.replace(group, **own), {k: v for k, v in values.items() if k not in own}


def _run(nj: int | None, seed: int = 0, skip_bad: bool = False) -> Run:
    """Worker processes are forked only if the caller asks for them."""
    if not (nj is None or (isinstance(nj, int) and nj >= 1)):
        raise SettingError(f"nj must be a whole number from 1 up, not {nj!r}")
    if not (isinstance(seed, int) and 0 <= seed < 2**32):
        raise SettingError(f"seed must be a whole number from 0 to {2**32 - 1}, not {seed!r}")
    return Run(nj or usable_cores(), seed, skip_bad, may_fork=nj is not None)


@contextlib.contextmanager
def _call() -> Iterator[None]:
    try:
        with one_blas_thread():
            yield
    except BrokenPipeError:
        raise
    except OSError as error:
        name = error.filename or "input or output"
        raise UserError(f"{name}: {error.strerror or error}") from error
