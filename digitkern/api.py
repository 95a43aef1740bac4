"""The public API, which the commands call too. It prints nothing, and logs to "digitkern"."""

import contextlib
import dataclasses
import logging
import numbers
import os
import reprlib
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal, TypedDict, TypeVar, Unpack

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
from digitkern.corpus.decoded import MOST_CHANNELS, RATES
from digitkern.data.archive import Archive
from digitkern.frontend.segmenter import PAUSE
from digitkern.recognition import channels as apart
from digitkern.recognition.decoder import Decoder, Opener
from digitkern.recognition.inputs import array_clips, file_utterance, folder_utterances
from digitkern.recognition.model import Model
from digitkern.recognition.request import Request
from digitkern.recognition.stream import Stream as Stream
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
    channel: int | Literal["all"] | None
    allow_pipes: bool
    raw_rate: int | None
    raw_encoding: str
    raw_channels: int
    nj: int | None


def load(path: File) -> "Recognizer":
    """The recogniser in a model file."""
    with _call():
        return Recognizer(read_model(_path(path)))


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
    noises = None if noise_dir is None else _path(noise_dir)
    with _call():
        return Recognizer(train_corpus(Corpus.open(_path(data)), recipe, reading, noises, run))


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Recognizer:
    """A model, with the options that it recognises by. Get one from `load` or `train`.

    It never changes, so threads may share it.
    """

    model: Model
    request: Request = dataclasses.field(default_factory=Request)
    reading: audio.Reading = dataclasses.field(default_factory=audio.Reading)
    nj: int | None = None
    each_channel: bool = False  # channel="all"

    def __repr__(self) -> str:
        return f"<digitkern.Recognizer of {len(self.labels)} labels from {self.model.name}>"

    @property
    def labels(self) -> tuple[str, ...]:
        return self.model.labels

    def using(self, **options: Unpack[Options]) -> "Recognizer":
        """The same model with these options for every call. A list of choices is read only once."""
        if not options:
            return self
        values: dict[str, Any] = dict(options)
        each_channel = self.each_channel
        if "channel" in values and (each_channel := str(values["channel"]) == "all"):
            values["channel"] = None
        with _call():
            request, others = _with_own(self.request, values)
            reading, others = _with_own(self.reading, others)
            nj = others.pop("nj", self.nj)
            if others:
                raise SettingError(f"there is no option {min(others)!r}")
            recognizer = Recognizer(self.model, request, reading, nj, each_channel)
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
        recognizer = self.using(**options)
        recognizer._check_one_channel()
        [answer] = recognizer.recognize_all([recording], rate)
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
        """An answer for each of some files or arrays, or for a folder's or a data directory's.

        A bad recording does not stop the others: its answer has an `error`. With `channel="all"`
        each recording has an answer for each of its channels.
        """
        recognizer = self.using(**options)
        with _call():
            if isinstance(recordings, Archive):
                if recognizer.each_channel:
                    raise SettingError("--channel all needs audio, not an archive")
                return recognizer.decoder.archive(recordings)
            inputs = _listed(recordings)
            if recognizer.each_channel:
                return recognizer._each_channel(inputs, rate)
            if all(isinstance(each, Utterance) for each in inputs):
                return recognizer.decoder.utterances(inputs, recognizer.reading)
            return recognizer.decoder.recordings(recognizer._openers(inputs, rate))

    def stream(
        self,
        rate: int,
        channels: int = 1,
        *,
        end_pause: float | None = None,
        **options: Unpack[Options],
    ) -> Stream:
        """A stream to feed with live audio. `end_pause` seconds of silence end a string."""
        recognizer = self.using(**options).using(sequence=True)
        channel, pause = recognizer.reading.channel, PAUSE if end_pause is None else end_pause
        rate, channels = (
            _whole("rate", rate, *RATES),
            _whole("channels", channels, 1, MOST_CHANNELS),
        )
        if recognizer.request.adapt:
            raise SettingError("a stream cannot adapt; use enrol for a known speaker")
        if not (isinstance(pause, int | float) and 0.2 <= pause <= 10):
            raise SettingError(f"end_pause must be from 0.2 to 10 seconds, not {pause!r}")
        if channel is not None:
            _whole("channel", channel, 0, channels - 1)
        picked: list[int | None] = [*range(channels)] if recognizer.each_channel else [channel]
        return Stream(recognizer.decoder, rate, channels, picked, pause)

    def embed(
        self, recordings: File | Iterable[Audio], rate: int | None = None
    ) -> NDArray[np.float32]:
        """A row for each recording of one word: the vector that the SVM takes, before scaling."""
        self._check_one_channel()
        with _call():
            return self.decoder.vectors(self._openers(_listed(recordings), rate))

    def enrol(
        self, data: File, *, trust_labels: bool = False, skip_bad: bool = False
    ) -> "Recognizer":
        """A recogniser improved by the labelled takes in a data directory."""
        from digitkern.workflows.enrol import enrol

        with _call():
            takes, run = read_data_dir(_path(data)), _run(self.nj, skip_bad=skip_bad)
            model = enrol(self.model, takes, str(data), self.reading, run, trust_labels)
        return dataclasses.replace(self, model=model)

    def save(self, path: File) -> None:
        """Writes the model. A file that is there already is replaced only if it is a model too."""
        with _call():
            write_model(_path(path), self.model)

    def _check_one_channel(self) -> None:
        if self.each_channel:
            raise SettingError('channel="all" gives several answers, so use recognize_all')

    def _openers(self, inputs: list[Any], rate: int | None) -> list[Opener]:
        decoder, openers = self.decoder, []
        for place, each in enumerate(inputs):
            if isinstance(each, Utterance):
                openers += decoder.openers([each], self.reading)
            else:
                rates = _array_rate(each, rate), decoder.rate
                reading = self.reading, decoder.longest
                openers.append(partial(array_clips, str(place), each, *rates, *reading))
        return openers

    def _each_channel(self, inputs: list[Any], rate: int | None) -> list[Answer]:
        ids = [
            each.id if isinstance(each, Utterance) else str(at) for at, each in enumerate(inputs)
        ]
        distinct = dict(zip(ids, inputs, strict=True))
        files = [each for each in distinct.values() if isinstance(each, Utterance)]
        openers = apart.file_openers(self.decoder, files, self.reading) + [
            partial(apart.array_clips, self.decoder, key, each, _array_rate(each, rate))
            for key, each in distinct.items()
            if not isinstance(each, Utterance)
        ]
        return apart.in_order(self.decoder.recordings(openers), ids)


def _listed(recordings: File | Iterable[Audio | Utterance]) -> list[Any]:
    """An utterance for each file, and each array as it is."""
    if isinstance(recordings, str | os.PathLike):
        if not (path := _path(recordings)).is_file():
            return folder_utterances(path)
        recordings = [recordings]
    if not isinstance(recordings, Iterable):
        raise SettingError(f"give a folder, or a list of files or arrays, not {recordings!r}")
    if isinstance(recordings, np.ndarray) and recordings.dtype.kind in "iuf":  # noqa: SIM102
        if recordings.ndim < 2 or 0 < recordings[:1].size <= MOST_CHANNELS:
            raise SettingError("these are the samples of one recording; put them in a list")
    return [
        file_utterance(os.fsdecode(each)) if isinstance(each, str | os.PathLike) else each
        for each in recordings
    ]


def _path(file: object) -> Path:
    if not isinstance(file, str | os.PathLike) or "\0" in os.fsdecode(file):
        raise SettingError(f"expected a path, not {reprlib.repr(file)}")
    return Path(os.fsdecode(file))


def _array_rate(samples: object, rate: int | None) -> int:
    if isinstance(samples, bytes | bytearray) or hasattr(samples, "read"):
        raise SettingError("give a path, or samples, as from numpy.frombuffer(data, '<i2')")
    if rate is None:
        raise SettingError("samples need their rate, as in recognize(samples, 16000)")
    return _whole("rate", rate, *RATES)


def _whole(name: str, value: Any, low: int, high: int) -> int:
    if not (isinstance(value, numbers.Real) and low <= float(value) <= high and not value % 1):
        raise SettingError(f"{name} must be a whole number from {low} to {high}, not {value!r}")
    return int(float(value))


def _with_own(group: Group, values: Mapping[str, Any]) -> tuple[Group, dict[str, Any]]:
    """The group with those of the values that are its fields, and the other values."""
    own = {key: value for key, value in values.items() if key in vars(group)}
    return dataclasses.replace(group, **own), {k: v for k, v in values.items() if k not in own}


def _run(nj: int | None, seed: int = 0, skip_bad: bool = False) -> Run:
    """Worker processes are forked only if the caller asks for them."""
    jobs = usable_cores() if nj is None else _whole("nj", nj, 1, 1024)
    return Run(jobs, _whole("seed", seed, 0, 2**32 - 1), skip_bad, may_fork=nj is not None)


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
