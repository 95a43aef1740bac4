"""Combining, correcting and cutting down data directories."""

import shutil

import pytest
from helpers import DEMO, data_dir, demo_rows, fails, run, word

from digitkern.base.errors import UserError
from digitkern.corpus.corrections import correct
from digitkern.corpus.datadir import Utterance, read_data_dir

SUSPECTS = "id,path,start,end,speaker,label,proposed,confidence,action"
CORPUS = [
    Utterance(key, f"{key}.wav", label, "ann")
    for key, label in {"001": "007", "b": "zoom_in", "c": "=", "d": "'t"}.items()
]


@pytest.fixture
def mend(tmp_path):
    def call(*arguments):
        run("mend", *arguments, "new", cwd=tmp_path)
        return read_data_dir(tmp_path / "new")

    return call


def corrected(tmp_path, text):
    (tmp_path / "t.csv").write_text(text, "utf-8-sig")
    return {u.id: u.text for u in correct(CORPUS, tmp_path / "t.csv")}


def test_combining_keeps_each_utterance_once_and_renames_a_clash(small, tmp_path, mend):
    rows = [*demo_rows(speakers=["f1", "f2"]), ("m1-0-0", DEMO / "5_m1_0.flac", 5, "m1")]
    found = {u.id: u.text for u in mend(small, data_dir(tmp_path / "other", rows))}
    assert (len(found), found["m1-0-0"], found["m1-0-0-2"]) == (28, "0", "5")
    data_dir(tmp_path / "other", [("m1-0-0", DEMO / "0_m1_0.flac", 5, "m1")])
    assert "disagree" in fails("mend", small, "other", "new", cwd=tmp_path)
    data_dir(tmp_path / "other", [("x", DEMO / "5_m1_0.flac", 5, "M1")])
    assert "speakers M1 and m1" in fails("mend", small, "other", "new", cwd=tmp_path)
    assert {u.speaker for u in mend("--repair", small, "other")} == {"m1", "f1"}


def test_whole_recordings_combine_with_segments_of_unknown_speakers(small, tmp_path, mend):
    (other := tmp_path / "other").mkdir()
    (other / "wav.scp").write_text(f"m1-0-0 {DEMO / '5_m1_0.flac'}\n")
    (other / "segments").write_text("x m1-0-0 0 0.2\ny m1-0-0 0.2 0.3\n")
    assert "has no `text`" in fails("mend", small, other, "new", cwd=tmp_path)
    (other / "text").write_text("x 5\ny 5\n")
    found = {u.id: u for u in mend(small, other)}
    assert found["m1-0-0"].segment.end == len(word(0)) / 8000
    assert found["m1-0-0"].source.endswith("0_m1_0.flac")
    assert found["x"].source.endswith("5_m1_0.flac")
    assert found["x"].speaker == found["y"].speaker == "unknown"


def test_subsets(small, tmp_path, mend):
    found = mend("--speakers", "m1", "--drop-labels", "0,2", small)
    assert [u.id for u in found] == ["m1-1-0", "m1-1-1", "m1-1-2"]
    (tmp_path / "in").write_text("m1-0-0\n1_m1_0.flac\nf1-0-0\nm1-2-0\nm1-0-1")
    (tmp_path / "out").write_text("m1-0-1")
    options = "--list in --drop-list out --labels 0,1 --drop-speakers f1"
    assert [u.id for u in mend(*options.split(), small)] == ["m1-0-0", "m1-1-0"]
    one, two = (set(mend("--takes", count, small)) for count in (1, 2))
    assert one < two and len(two) == 12 and len({(u.speaker, u.text) for u in one}) == len(one) == 6
    assert "no label is called 7" in fails("mend", "--labels", "1,7", small, tmp_path / "x")
    assert "both an input and the output" in fails("mend", small, small)


def test_repair_leaves_out_only_what_is_broken(small, tmp_path, mend):
    lines = (small / "text").read_text().splitlines(keepends=True)
    (small / "text").write_text("".join([*lines[1:], lines[1], "m1-0-2 1\n", "ghost 1\n"]))
    (small / "wav.scp").write_text((small / "wav.scp").read_text().replace("2_f1_2", "gone"))
    assert "--repair" in fails("mend", small, tmp_path / "new")
    lost = {row[0] for row in demo_rows()} - {u.id for u in mend("--repair", small)}
    assert lost == {"m1-0-0", "m1-0-2", "f1-2-2"}


def test_moved_audio_is_rerooted(tmp_path, mend):
    (tmp_path / "disk").mkdir()
    moved = shutil.copy(DEMO / "0_m1_0.flac", tmp_path / "disk/a.flac")
    sources = ["/old/a.flac", "cat '/old/a.flac' /x/old/b /older/c |", DEMO / "1_m1_0.flac"]
    folder = data_dir(tmp_path / "d", [(n, source, 0, "s") for n, source in enumerate(sources)])
    assert [u.source for u in mend("--reroot", "/old/", "disk", folder)] == [
        str(moved),
        f"cat '{moved}' /x/old/b /older/c |",
        str(sources[2]),
    ]
    assert "do not exist" in fails("mend", "--reroot", "/old", "typo", folder, tmp_path / "x")
    assert "no path" in fails("mend", "--reroot", "/ol", "disk", folder, tmp_path / "x")


def test_the_command_corrects_and_renames(small, tmp_path, mend):
    (tmp_path / "t.csv").write_text("id,label,speaker\nm1-0-0,2,\nm1-0-1,,m2\n")
    found = {u.id: u for u in mend("--corrections", "t.csv", "--rename-label", 2, "two", small)}
    assert [found[key].text for key in ("m1-0-0", "m1-0-1", "f1-2-0")] == ["two", "0", "two"]
    assert [found[key].speaker for key in ("m1-0-0", "m1-0-1")] == ["m1", "m2"]


def test_an_edited_table_of_suspects(tmp_path):
    rows = [
        "'001,001.wav,,,ann,'007,'=,0.9,Relabel",
        "b,b.wav,,,ann,zoom_in,'007,0.9,drop",
        "c,c.wav,,,ann,'=,'007,0.9,",
        "d,d.wav,,,ann,''t,zoom in,0.9,relabel ",
    ]
    assert corrected(tmp_path, "\n".join([SUSPECTS, *rows])) == {
        "001": "=",
        "c": "=",
        "d": "zoom_in",
    }


@pytest.mark.parametrize("header", ["", "Id;Label\n"])
@pytest.mark.parametrize("separator", ",;\t")
def test_a_plain_table_of_ids_and_labels(tmp_path, header, separator):
    text = f"{header}\n'001;'t\nc;1 2\n".replace(";", separator)
    assert corrected(tmp_path, text) == {"001": "'t", "b": "zoom_in", "c": "1 2", "d": "'t"}
    assert corrected(tmp_path, "c 1 2\n")["c"] == "1 2"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,action\nb,yes", ":2: the action is 'yes'"),
        ("id,action\n1,drop", ":2: no utterance has the id '1'"),
        ("id,proposed,action\nb,,relabel", ":2: no new label"),
        ("id,proposed,action\nb,<unk>,relabel", ":2: <unk> is no label"),
        ("id,label\nb,1\nb,2", ":3: line 2 says something else"),
        ("id,label,proposed\nb,1,2", "no action column"),
        ("b,1,drop", ":1: more than an id and a label"),
        ("name,value\nb,1", "no header row"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(UserError, match=cause):
        corrected(tmp_path, text)
