"""A pretrained encoder's weights, from the Hugging Face Hub or from the user's own folder."""

import hashlib
import logging
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from digitkern.base.arrays import Floats
from digitkern.base.errors import UserError
from digitkern.base.progress import bars_are_shown
from digitkern.numerics.whisper import POSITIONS, Encoder, array_shapes

log = logging.getLogger(__name__)

_FILE = "model.safetensors"
_TIMEOUT_SECONDS = 10


class Release(NamedTuple):
    """One exact file on the Hub."""

    repository: str
    revision: str
    sha256: str
    megabytes: int


RELEASES = {
    "whisper-tiny": Release(
        "openai/whisper-tiny",
        "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
        "7ebd0e69e78190ffe1438491fa05cc1f5c1aa3a4c4db3bc1723adbb551ea2395",
        151,
    )
}


def fetch_encoder(name_or_folder: str) -> Encoder:
    """The encoder of a name in RELEASES, of a folder with model.safetensors, or of such a file."""
    if release := RELEASES.get(name_or_folder):
        return _read(_fetch(release))
    path = Path(name_or_folder)
    if not (name_or_folder and path.exists()):
        raise UserError(
            f"there is no encoder '{name_or_folder}'; name {' or '.join(RELEASES)}, "
            f"or a folder that holds a Whisper model's {_FILE}"
        )
    file = path / _FILE if path.is_dir() else path
    if not file.is_file():
        raise UserError(f"{path} holds no {_FILE}; weights are read in that format only")
    return _read(file)


def _fetch(release: Release) -> Path:
    from huggingface_hub import try_to_load_from_cache

    cached = try_to_load_from_cache(release.repository, _FILE, revision=release.revision)
    path = Path(cached if isinstance(cached, str) else _download(release))
    with open(path, "rb") as stream:
        if hashlib.file_digest(stream, "sha256").hexdigest() != release.sha256:
            raise UserError(
                f"the cached weights of {release.repository} have the wrong SHA-256; "
                f"delete {path.resolve()} and they will be downloaded again"
            )
    return path


def _download(release: Release) -> str:
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[type-arg]
        monitor_interval = 0  # no thread, as workers are forked later

        def __init__(self, *arguments: Any, **options: Any) -> None:
            options.pop("name", None)  # the Hub's own addition to tqdm
            options |= {"disable": not bars_are_shown(), "leave": False}
            super().__init__(*arguments, **options)

    repository, revision = release.repository, release.revision
    url = hf_hub_url(repository, _FILE, revision=revision)
    try:
        # This fails at once where there is no network; the download would retry for a long time.
        get_hf_file_metadata(url, timeout=_TIMEOUT_SECONDS)
        log.info("downloading %s (%d MB), which is needed only once", repository, release.megabytes)
        return hf_hub_download(repository, _FILE, revision=revision, tqdm_class=Bar)
    except Exception as error:  # the classes vary with the Hub's version and its transport
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise UserError(
            f"cannot download {repository}: {cause}\nTry again with a network connection, or save "
            f"{url} in a folder and name that folder as the encoder."
        ) from error


def _read(path: Path) -> Encoder:
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, "numpy") as file:
            # A whole model's names start with "model.encoder.", and a classifier's "encoder.".
            keys = {key.removeprefix("model."): key for key in file.keys()}  # noqa: SIM118
            arrays = {}
            for name in array_shapes(0):
                if not (key := keys.get(f"encoder.{name}")):
                    raise ValueError(f"it has no encoder.{name}")
                if (kind := file.get_slice(key).get_dtype()) not in ("F16", "F32"):
                    raise ValueError(f"{key} is {kind}; save the model as float16 or float32")
                arrays[name] = file.get_tensor(key)
                if not np.isfinite(arrays[name]).all():
                    raise ValueError(f"{key} holds values that are not finite")
        positions = "embed_positions.weight"
        arrays[positions] = np.atleast_1d(arrays[positions])[:POSITIONS]
        return Encoder({name: _smallest(array) for name, array in arrays.items()})
    except SafetensorError as error:
        raise UserError(
            f"{path} is not a whole safetensors file ({error}); download it again"
        ) from error
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror or error}") from error
    except ValueError as error:
        raise UserError(f"{path} is not a Whisper model that digitkern can use: {error}") from error


def _smallest(array: Floats) -> Floats:
    """As float16 if that loses nothing, as with the weights that OpenAI released."""
    with np.errstate(over="ignore"):
        half = array.astype(np.float16)
    return half if np.array_equal(half, array) else array
