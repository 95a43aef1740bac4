"""sclite's trn and HTK's MLF."""

import random

import pytest
from helpers import out

from digitkern.base.errors import UserError
from digitkern.corpus.mlf import parse_mlf
from digitkern.corpus.transcripts import read_references

FORMS = {
    "text": lambda key, words: f"{key} {' '.join(words)}\n",
    "trn": lambda key, words: f"{' '.join(words)} ({key})\n",
    "mlf": lambda key, words: f'"*/{key}.lab"\n' + "".join(f"{w}\n" for w in words) + ".\n",
    "timed mlf": lambda key, words: (
        f'"/data/{key}.rec"\n' + "".join(f"0 100 {w} -12.5\n" for w in words) + ".\n"
    ),
}


def spell(form, table):
    return "#!MLF!#\n" * ("mlf" in form) + "".join(FORMS[form](*entry) for entry in table.items())


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_words(form, tmp_path):
    rng, words = random.Random(0), ["1", "20", "oh", "zéro", "o'clock", "<unk>", "(noise)"]
    for _ in range(50):
        table = {f"u.{i}": rng.choices(words, k=rng.randrange(i == 0, 4)) for i in range(6)}
        encoding, newline = rng.choice(["utf-8", "utf-8-sig", "utf-16"]), rng.choice(["\n", "\r\n"])
        (tmp_path / "f").write_text(spell(form, table), encoding, newline=newline)
        assert read_references(str(tmp_path / "f")) == {k: " ".join(w) for k, w in table.items()}


def test_score_takes_two_different_forms(tmp_path):
    (tmp_path / "ref").write_text(spell("mlf", {"a": ["one", "two"], "b": ["three", "four"]}))
    heard = ";; a comment\none two (a)\nnine four (b -1234)\n"
    assert out("score", tmp_path / "ref", "-", input=heard).startswith("%WER 25.00 [ 1 / 4,")


def test_mlf_times_quotes_escapes_and_alternatives():
    rows = ["0 2500000 '1' -3.5 WORD", "2500000 z\\303\\251ro", "7 -3.5", "///", "0 9 other", "."]
    [entry] = parse_mlf("\n".join(["#!MLF!#", '"*/ann/a.lab"', *rows]), "f")
    assert entry == ("ann/a", [("1", 0, 0.25), ("zéro", 0.25, None), ("7", None, None)], 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("one (a)\ntwo\nsix (c)\n", "f:2: expected"),
        ("one (a)\ntwo (b)\nsix (a)\n", "f:3: duplicate key a"),
        ("{ oh / zero } (a)\n", "f:1: alternatives"),
        ('#!MLF!#\n"a.lab"\none\n"b.lab"\ntwo\n.\n', "f:2: .* has no end"),
        ('#!MLF!#\n"a.lab"\none\n', "f:2: .* has no end"),
        ('#!MLF!#\n"a.lab"\none two\n.\n', "f:2: .* 'one two'"),
        ('#!MLF!#\n"*.lab" -> "labels"\n', "f:2: expected just"),
        ('#!MLF!#\n"a.lab"\none\n.\n"a.lab"\ntwo\n.\n', "f:5: duplicate key a"),
    ],
)
def test_a_fault_is_refused_with_its_line(tmp_path, text, message):
    (tmp_path / "f").write_text(text)
    with pytest.raises(UserError, match=message):
        read_references(str(tmp_path / "f"))
