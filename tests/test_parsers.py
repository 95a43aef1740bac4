"""Seeded property tests: any accepted form reads back, and junk gives our own error."""

import contextlib
import csv
import io
import random
import struct

import numpy as np
import pytest

from digitkern.base.errors import SettingError, UserError
from digitkern.base.files import read_text
from digitkern.cli.config import parse_config
from digitkern.corpus import ark
from digitkern.corpus.manifest import read_manifest
from digitkern.corpus.pattern import Habits, compile_pattern, readings
from digitkern.corpus.tables import format_table, read_transcripts, token

LETTERS = "abXY09é零صف.+()[]"


def name(rng, letters=LETTERS):
    return "".join(rng.choices(letters, k=rng.randint(1, 6)))


def untidy(lines, rng):
    """The lines as some editor might have saved them."""
    padded = [rng.choice(["", " ", "\t"]) + line + rng.choice(["", "  "]) for line in lines]
    padded.insert(rng.randint(0, len(lines)), " ")
    text = rng.choice(["\n", "\r\n", "\r"]).join(padded) + rng.choice(["", "\n"])
    return text.encode(rng.choice(["utf-8", "utf-8-sig"]))


def test_tables_read_the_same_however_they_are_saved(tmp_path):
    rng = random.Random(0)
    for _ in range(200):
        table = {name(rng): " ".join(name(rng) for _ in range(rng.randrange(3))) for _ in range(6)}
        written = format_table(table)
        keys = [line.split()[0].encode() for line in written.splitlines()]
        assert keys == sorted(keys)
        lines = [line.replace(" ", rng.choice([" ", "\t", "  "])) for line in written.splitlines()]
        (tmp_path / "t").write_bytes(untidy(rng.sample(lines, len(lines)), rng))
        assert read_transcripts(tmp_path / "t") == table


def test_a_token_has_no_space_and_one_spelling():
    assert token(" zoom \t in ") == "zoom_in"
    assert token("ze\u0301ro") == "z\u00e9ro"


def test_patterns_read_back_the_names_that_they_describe():
    rng = random.Random(0)
    for _ in range(300):
        fields = {"label": name(rng), "speaker": name(rng), "take": name(rng)}
        order = rng.sample(list(fields), 3)
        pattern = (
            "".join(f"{{{field}}}{rng.choice(['_', '/', ' - ', '$'])}" for field in order) + ".wav"
        )
        path = rng.choice(["", "any/depth/"]) + pattern.format(**fields).replace(".wav", ".WAV")
        assert readings(compile_pattern(pattern), path) == [fields]


@pytest.mark.parametrize(
    ("pattern", "path", "expected"),
    [
        ("R{region}S{speaker}T{take}D{label}.wav", "R1 - North/R1S2T10D7.wav", [("7", "2")]),
        (r"(?P<label>\d)(?P<speaker>[a-z]+)\d*\.wav", "x/7ann12.wav", [("7", "ann")]),
        ("R{speaker1}S{speaker2}T*D{label}.wav", "R1S2T10D7.wav", [("7", "1_2")]),
        ("{label}_*.wav", "0_ann_1.wav", [("0", "")]),
        ("{label}/{label}_*.wav", "up/down_1.wav", []),
        (
            "{label}_{speaker}_{take}.wav",
            "zoom_in_ann_1.wav",
            [("zoom", "in"), ("zoom_in", "ann"), ("zoom", "in_ann")],
        ),
    ],
)
def test_pattern_examples(pattern, path, expected):
    found = Habits([]).meanings(readings(compile_pattern(pattern), path))
    assert [(fields["label"], fields["speaker"]) for fields in found] == expected


def test_configs_read_the_same_however_they_are_typed():
    rng = random.Random(0)
    for _ in range(200):
        pairs = [(f"--a{i}-b", name(rng)) for i in range(4)]
        lines = [
            rng.choice([option, option[2:], "--" + option[2:].replace("-", "_")])
            + rng.choice(["=", " = ", " "])
            + rng.choice([value, f'"{value}"'])
            + rng.choice(["", "  # why = not"])
            for option, value in pairs
        ]
        text = "\n".join(["# title", "", *(rng.choice(["", "  "]) + line for line in lines)])
        assert [(a.option, a.value) for a in parse_config(text, "c")] == pairs


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_junk_patterns_and_configs_give_only_our_error():
    rng, refused = random.Random(0), 0
    for _ in range(2000):
        junk = "".join(
            rng.choices(["{label}", "(?P<label>", *"{}()[]*\\/=-# a1\n"], k=rng.randint(1, 8))
        )
        for parse in (
            lambda text: readings(compile_pattern(text), "a/a1"),
            lambda text: parse_config(text, "c"),
        ):
            try:
                parse(junk)
            except SettingError:
                refused += 1
    assert 0 < refused < 4000


def test_manifests_read_the_same_however_they_are_saved(tmp_path):
    rng = random.Random(0)
    rows = [{"path": f'a, "b"; {i}.wav', "label": f"0{i}", "speaker": "Zoë"} for i in range(3)]
    for row in rows:
        (tmp_path / row["path"]).touch()
    for _ in range(100):
        columns, buffer = rng.sample([*rows[0], "notes"], 4), io.StringIO()
        writer = csv.writer(
            buffer, delimiter=rng.choice(",;\t|"), lineterminator=rng.choice(["\n", "\r\n"])
        )
        writer.writerows(rng.choice([[], [["My corpus", "", "", ""], []]]))
        writer.writerow([rng.choice([str.upper, str.title, " {} ".format])(c) for c in columns])
        for row in rows:
            writer.writerows([[row.get(c, "x") for c in columns], *rng.choice([[], [[""] * 4]])])
        (tmp_path / "m.csv").write_bytes(
            buffer.getvalue().encode(rng.choice(["utf-8", "utf-8-sig"]))
        )
        listed = read_manifest(tmp_path / "m.csv", read_text(tmp_path / "m.csv"))
        assert [(i.path.name, i.label, i.speaker) for i in listed] == [
            tuple(r.values()) for r in rows
        ]


def read_all(data):
    return list(ark.read_ark(io.BytesIO(data), "a.ark"))


@pytest.mark.parametrize("text", [False, True])
def test_arks_read_back_and_damage_gives_only_our_error(text):
    rng = np.random.default_rng(0)
    for _ in range(100):
        matrices = [
            (f"é{i}", rng.standard_normal(rng.integers(1, 5, 2)).astype("f")) for i in range(2)
        ]
        data = b"".join(key.encode() + b" " + ark.format_matrix(m, text) for key, m in matrices)
        assert [(k, m.tolist()) for k, m in read_all(data)] == [
            (k, m.tolist()) for k, m in matrices
        ]
        with pytest.raises(UserError, match=r"a\.ark"):
            read_all(data[: -rng.integers(2, 12)])
        damaged = bytearray(data)
        damaged[rng.integers(len(data))] = rng.integers(256)
        with contextlib.suppress(UserError):
            assert all(np.isfinite(matrix).all() for _, matrix in read_all(bytes(damaged)))


def test_an_ark_that_declares_a_huge_matrix_is_refused_before_reading():
    with pytest.raises(UserError, match="limit"):
        read_all(b"a \0BFM " + struct.pack("<bibi", 4, 2**30, 4, 2**30))
