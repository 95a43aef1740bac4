"""The first four blocks of Whisper's encoder (Radford et al., 2022), in float32.

Whisper learnt from 30 s of input, much of it silent padding, and its attention relies on that. Here
an utterance goes through at its own length, and also attends to a few frames of silence that were
encoded once, by themselves. The linear layers take many utterances at once, stacked as rows.

With BLAS on one thread, an utterance's frames are the same bit for bit whatever is encoded beside
it. A threaded BLAS divides the rows as it likes, and the frames then agree to rounding.
"""

import hashlib
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from digitkern.base.arrays import Floats, Ints

BANDS = 80
STRIDE = 2  # log-mel frames to each of the encoder's
BLOCKS = 4
WINDOW = 500  # the most frames that attend to each other: 10 s
CONTEXT = 50  # frames dropped at each edge of a window that another overlaps
POSITIONS = 1500  # that Whisper knows: 30 s
SILENCE = -0.85  # the log-mel value of padding, beside speech at the broadcast level of -23 dBFS

_FIRST_POSITION = 80  # of a window: Whisper hears a word at the very start less well
_SILENT_POSITIONS = slice(0, POSITIONS, 42)
_SILENT_WEIGHT = 5.0  # the frames that each of those counts for
_HEAD_WIDTH = 64  # in every size of Whisper
_BATCH_ROWS = 1024
# OpenBLAS's AVX2 kernel rounds six rows in one way, the next six in another, and so on. So even
# frames always lie in the first kind of row, and odd ones in the second.
_RUN = 6
_CACHED_VALUES = 1 << 15
# artanh(erf(x / √2)) / x as a polynomial in x², highest power first. GELU is then within 4e-6,
# where the usual two terms leave 5e-4.
_GELU_SERIES = (1.1369461e-06, -3.0913035e-05, -1.2312603e-04, 3.6466183e-02, 0.7978288)
_LEAST_SCORE = -60.0  # below it, attention weights become subnormal numbers, which are slow


def array_shapes(width: int) -> dict[str, tuple[int, ...]]:
    """The arrays of an encoder `width` wide, under the names that transformers gives them."""
    weights: dict[str, tuple[int, ...]] = {"conv1": (width, BANDS, 3), "conv2": (width, width, 3)}
    for block in range(BLOCKS):
        layers = {
            "self_attn_layer_norm": (width,),
            **{f"self_attn.{part}_proj": (width, width) for part in ("q", "k", "v", "out")},
            "final_layer_norm": (width,),
            "fc1": (4 * width, width),
            "fc2": (width, 4 * width),
        }
        weights |= {f"layers.{block}.{name}": shape for name, shape in layers.items()}
    return {
        "embed_positions.weight": (POSITIONS, width),
        **{f"{name}.weight": shape for name, shape in weights.items()},
        **{f"{name}.bias": shape[:1] for name, shape in weights.items() if "k_proj" not in name},
    }


class Linear(NamedTuple):
    weight: Floats  # (outputs, inputs)
    bias: Floats  # (outputs,)


class Block(NamedTuple):
    """A transformer block, with each layer norm's gain and bias folded into the next layer."""

    attention_in: Linear  # queries (already scaled), keys and values, side by side
    attention_out: Linear
    expand: Linear
    contract: Linear


class Layers(NamedTuple):
    conv1: Linear  # on three neighbouring frames, band by band
    conv2: Linear
    positions: Floats  # (POSITIONS, width)
    blocks: tuple[Block, ...]


@dataclass(frozen=True, eq=False)
class Encoder:
    """Frozen weights: float16 or float32 arrays, as `array_shapes` lists them."""

    arrays: Mapping[str, Floats] = field(repr=False)
    layers: Layers = field(init=False, repr=False)

    def __post_init__(self) -> None:
        _check(self.arrays)
        object.__setattr__(self, "layers", _prepare(self.arrays))

    @property
    def width(self) -> int:
        """Values in a frame that `encode` gives."""
        return 2 * len(self.layers.conv1.bias)

    @cached_property
    def silence(self) -> list[Floats]:
        """For each block, the silent frames' keys and values: (2, heads, frames, head width)."""
        layers = self.layers
        hidden = _linear_gelu(np.full((1, 3 * BANDS), SILENCE, np.float32), layers.conv1)
        hidden = _linear_gelu(hidden.repeat(3, axis=1), layers.conv2)
        hidden = hidden + layers.positions[_SILENT_POSITIONS]
        normal, together, found = _normalise(hidden), [np.arange(len(hidden))], []
        for block in layers.blocks:
            found.append(_heads(_linear(normal, block.attention_in))[1:].copy())
            normal = _transform(block, hidden, normal, together, found[-1][:, :, :0])
        return found

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of the arrays, in hexadecimal."""
        digest = hashlib.sha256()
        for name, array in sorted(self.arrays.items()):
            digest.update(f"{name} {array.dtype.name} {array.shape}".encode())
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()


def _check(arrays: Mapping[str, Floats]) -> None:
    width = arrays["conv1.bias"].size if "conv1.bias" in arrays else _HEAD_WIDTH
    if not width or width % _HEAD_WIDTH:
        raise ValueError(f"the encoder's width, {width}, is not a multiple of {_HEAD_WIDTH}")
    shapes = array_shapes(width)
    if strays := sorted(arrays.keys() - shapes.keys()):
        raise ValueError(f"{strays[0]} is not one of the encoder's arrays")
    for name, shape in shapes.items():
        if name not in arrays:
            raise ValueError(f"the array {name} is missing")
        if arrays[name].shape != shape:
            raise ValueError(f"{name} has the shape {arrays[name].shape}, not {shape}")
        if arrays[name].dtype not in (np.float16, np.float32):
            raise ValueError(f"{name} is {arrays[name].dtype}, not float16 or float32")


def _prepare(arrays: Mapping[str, Floats]) -> Layers:
    # The matrices share one allocation, which is large enough to be faulted in as huge pages.
    free = np.empty(sum(array.size for array in arrays.values() if array.ndim > 1), np.float32)

    def matrix(*names: str) -> Floats:
        """The named weights, one above another."""
        nonlocal free
        parts = [arrays[f"{name}.weight"] for name in names]
        stacked, free = np.split(free, [len(parts) * parts[0].size])
        for part, place in zip(parts, stacked.reshape(len(parts), -1), strict=True):
            _widen(part.reshape(-1), place)
        return stacked.reshape(len(parts) * len(parts[0]), -1)

    def linear(*names: str) -> Linear:
        zeros = np.zeros(len(arrays[f"{names[0]}.weight"]), np.float32)
        biases = [arrays.get(f"{name}.bias", zeros) for name in names]
        return Linear(matrix(*names), np.concatenate(biases, dtype=np.float32))

    def folded(norm: str, layer: Linear) -> Linear:
        weight, bias = layer
        bias += np.vecdot(weight, arrays[f"{norm}.bias"].astype(np.float32))
        weight *= arrays[f"{norm}.weight"].astype(np.float32)
        return layer

    def block(name: str) -> Block:
        projections = linear(*(f"{name}.self_attn.{part}_proj" for part in "qkv"))
        for values in folded(f"{name}.self_attn_layer_norm", projections):
            values[: len(values) // 3] *= _HEAD_WIDTH**-0.5
        return Block(
            projections,
            linear(f"{name}.self_attn.out_proj"),
            folded(f"{name}.final_layer_norm", linear(f"{name}.fc1")),
            linear(f"{name}.fc2"),
        )

    blocks = tuple(block(f"layers.{index}") for index in range(BLOCKS))
    return Layers(linear("conv1"), linear("conv2"), matrix("embed_positions"), blocks)


def _widen(values: Floats, out: Floats) -> None:
    """Copies finite (N,) values to float32. For float16, numpy's cast takes three times as long."""
    if values.dtype != np.float16:
        out[:] = values
        return
    bits = out.view(np.int32)
    bits[:] = values.view(np.int16)
    bits <<= 13  # the exponent and the fraction reach their places
    bits &= ~0x70000000  # of the sign's four copies, one stays
    out *= 2.0 ** (127 - 15)  # the exponents' biases differ


class _Window(NamedTuple):
    log_mel: Floats  # (T, BANDS)
    skipped: int  # frames of context before those that are kept
    out: Floats  # where the kept frames go

    @property
    def frames(self) -> int:
        return -(-len(self.log_mel) // STRIDE)


def encode(encoder: Encoder, log_mels: Sequence[Floats]) -> list[Floats]:
    """Each (T, BANDS) -> (ceil(T / 2), encoder.width): the mean of the earlier blocks' outputs,
    and then the last block's. Each block's has zero mean and unit variance in every frame."""
    outputs: list[Floats] = [
        np.empty((-(-len(log_mel) // STRIDE), encoder.width), np.float32) for log_mel in log_mels
    ]
    batch: list[_Window] = []
    rows = 0
    for log_mel, out in zip(log_mels, outputs, strict=True):
        for window in _windows(log_mel, out):
            if rows + window.frames > _BATCH_ROWS:
                _forward(encoder, batch)
                batch, rows = [], 0
            batch.append(window)
            rows += window.frames
    if batch:
        _forward(encoder, batch)
    return outputs


def _windows(log_mel: Floats, out: Floats) -> Iterator[_Window]:
    """Overlapping windows whose kept frames cover `out`."""
    done = 0
    while done < len(out):
        start = max(0, done - CONTEXT)
        end = start + WINDOW
        kept = out[done : end - CONTEXT if end < len(out) else end]
        yield _Window(log_mel[STRIDE * start : STRIDE * end], done - start, kept)
        done += len(kept)


def _places(windows: Sequence[_Window]) -> tuple[list[Ints], int]:
    """The row of each frame of each window, and how many rows there are."""
    places, pairs = [], 0
    for window in windows:
        pair, odd = np.divmod(2 * pairs + np.arange(window.frames), 2)
        places.append((pair // _RUN * 2 + odd) * _RUN + pair % _RUN)
        pairs = int(pair[-1]) + 1
    return places, -(-pairs // _RUN) * 2 * _RUN


def _forward(encoder: Encoder, windows: Sequence[_Window]) -> None:
    """Fills each window's `out`. A convolution is a matrix product of frames with neighbours."""
    layers, (places, rows) = encoder.layers, _places(windows)
    inputs = np.zeros((STRIDE, rows, BANDS, 3), np.float32)
    for own, window in zip(places, windows, strict=True):
        padded = np.zeros((STRIDE * len(own) + 2, BANDS), np.float32)
        padded[1 : len(window.log_mel) + 1] = window.log_mel
        around = np.lib.stride_tricks.sliding_window_view(padded, 3, axis=0)
        inputs[0, own], inputs[1, own] = around[::STRIDE], around[1::STRIDE]
    even, odd = np.split(_linear_gelu(inputs.reshape(STRIDE * rows, -1), layers.conv1), STRIDE)
    before = np.zeros_like(odd)
    for own, window in zip(places, windows, strict=True):
        before[own[1:]] = odd[own[:-1]]
        odd[own[len(window.log_mel) // STRIDE :]] = 0  # beyond the end
    hidden = _linear_gelu(np.stack([before, even, odd], axis=2).reshape(rows, -1), layers.conv2)
    for own in places:
        hidden[own] += layers.positions[_FIRST_POSITION:][: len(own)]

    outputs = [_normalise(hidden)]
    for block, silence in zip(layers.blocks, encoder.silence, strict=True):
        outputs.append(_transform(block, hidden, outputs[-1], places, silence))
    earlier = reduce(np.add, outputs[1:-1]) / (BLOCKS - 1)
    for own, (_, skipped, out) in zip(places, windows, strict=True):
        kept = own[skipped : skipped + len(out)]
        np.concatenate([earlier[kept], outputs[-1][kept]], axis=1, out=out)


def _transform(
    block: Block, hidden: Floats, normal: Floats, places: Sequence[Ints], silence: Floats
) -> Floats:
    """Takes the rows `hidden` through a block, in place. `normal` is them normalised, and so is
    the result. The rows in each of the `places` attend to each other."""
    projected, attended = _linear(normal, block.attention_in), np.zeros_like(hidden)
    for own in places:
        attended[own] = _attend(projected[own], silence)
    hidden += _linear(attended, block.attention_out)
    hidden += _linear(_linear_gelu(_normalise(hidden), block.expand), block.contract)
    return _normalise(hidden)


def _linear(rows: Floats, layer: Linear) -> Floats:
    out: Floats = rows @ layer.weight.T
    out += layer.bias
    return out


def _linear_gelu(rows: Floats, layer: Linear) -> Floats:
    """GELU(x) = x (1 + erf(x / √2)) / 2 of a linear layer, in pieces that stay in the cache."""
    out: Floats = rows @ layer.weight.T
    step = max(1, _CACHED_VALUES // out.shape[1])
    scratch = np.empty((2, step, out.shape[1]), np.float32)
    for start in range(0, len(out), step):
        x = out[start : start + step]
        square, gate = scratch[:, : len(x)]
        x += layer.bias
        np.square(x, out=square)
        np.multiply(square, _GELU_SERIES[0], out=gate)
        for coefficient in _GELU_SERIES[1:-1]:
            gate += coefficient
            gate *= square
        gate += _GELU_SERIES[-1]
        gate *= x
        np.tanh(gate, out=gate)
        gate += 1
        x *= gate
        x *= 0.5
    return out


def _normalise(rows: Floats) -> Floats:
    """Layer normalisation with no gain or bias."""
    centred: Floats = rows - rows.mean(axis=1, keepdims=True)
    centred /= np.sqrt(np.vecdot(centred, centred) / rows.shape[1] + 1e-5)[:, None]
    return centred


def _heads(projected: Floats) -> Floats:
    """(T, 3 width) -> queries, keys and values, (3, heads, T, head width)."""
    return projected.reshape(len(projected), 3, -1, _HEAD_WIDTH).transpose(1, 2, 0, 3)


def _attend(projected: Floats, silence: Floats) -> Floats:
    """softmax(Q Kᵀ) V for each head: (T, 3 width) -> (T, width)."""
    count, own = len(projected), _heads(projected)
    out = np.empty((count, projected.shape[1] // 3), np.float32)
    queries, (keys, values) = own[0], np.concatenate([own[1:], silence], axis=2)
    results = out.reshape(count, -1, _HEAD_WIDTH).swapaxes(0, 1)
    step = max(1, _CACHED_VALUES // (count * keys.shape[1]))
    for first in range(0, len(queries), step):
        heads = slice(first, first + step)
        # (heads, keys, queries), as numpy reduces across rows faster than along them.
        scores = keys[heads] @ queries[heads].mT
        scores[:, count:] += math.log(_SILENT_WEIGHT)
        scores -= scores.max(axis=1, keepdims=True)
        np.maximum(scores, _LEAST_SCORE, out=scores)
        np.exp(scores, out=scores)
        scores /= scores.sum(axis=1, keepdims=True)
        np.matmul(scores.mT, values[heads], out=results[heads])
    return out
