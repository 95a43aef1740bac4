"""What `prepare` reads besides plain folders and manifests."""

import json
import random
import unicodedata

import pytest
from helpers import DEMO, fails, out, run

from digitkern.base.errors import UserError
from digitkern.corpus.datadir import read_data_dir
from digitkern.corpus.importing import import_corpus

SPANS = [("one", 0.25, 0.5), ("três", 1.0, 61.5)]
INTERVALS = [(0, 0.25, "sil"), (0.25, 0.5, "one"), (0.5, 1, ""), (1, 61.5, "três")]


def textgrid(*tiers):
    """In Praat's long form."""
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", "xmin = 0", "xmax = 61.5"]
    lines += ["tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for number, name in enumerate(tiers, 1):
        lines += [f"item [{number}]:", 'class = "IntervalTier"', f'name = "{name}"', "xmin = 0"]
        lines += ["xmax = 61.5", f"intervals: size = {len(INTERVALS)}"]
        for at, (start, end, text) in enumerate(INTERVALS, 1):
            label = text if number == len(tiers) else "x"
            lines += [f"intervals [{at}]:", f"xmin = {start}", f"xmax = {end}", f'text = "{label}"']
    return "\n".join(lines)


TIMED = {
    "take.txt": "0.250000\t0.500000\tone\n\\\t100.0\t900.0\n1,0\t61,5\ttrês\n",
    "take.tsv": '"2.5e-1"\t"0.5"\t"one"\n1\t61.5\ttrês',
    "first.tsv": "start\tend\tpath\tlabel\n0.25\t0.5\ttake.wav\tone\n1\t61.5\ttake.wav\ttrês",
    "take.TextGrid": textgrid("phones", "words"),
    "all.mlf": '#!MLF!#\n"*/take.lab"\n0 2500000 sil\n2500000 5000000 one\n'
    "10000000 615000000 três\n.\n",
    "spans.csv": "File;Start (s);End (s);Label\ntake.wav;1;1:01,5;três\ntake.wav;0,25;0,5;one\n",
    "events.tsv": "filename\tonset\toffset\tlabel\ntake.wav\t.25\t.5\tone\ntake.wav\t1\t61.5\ttrês",
    "nemo.json": "\n".join(
        json.dumps({"audio_filepath": "take.wav", "offset": a, "duration": b - a, "text": word})
        for word, a, b in SPANS
    ),
}


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def imported(path, text, pattern=None, tier=None, encoding="utf-8"):
    path.write_text(text, encoding)
    return import_corpus(path, pattern, tier)


def spans(utterances):
    return [(u.text, u.segment.start, u.segment.end) for u in utterances]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("name", TIMED)
def test_every_form_of_timed_labels_gives_the_same_segments(tmp_path, name, encoding):
    found = imported(touch(tmp_path, "take.wav") / name, TIMED[name], encoding=encoding)
    assert spans(found) == SPANS
    assert [(u.id, u.segment.recording) for u in found] == [
        (f"take-000{n}", "take") for n in (1, 2)
    ]


@pytest.mark.parametrize("name", TIMED)
def test_damaged_labels_give_only_our_error(tmp_path, name):
    rng, refused = random.Random(0), 0
    touch(tmp_path, "take.wav")
    for _ in range(150):
        at = rng.randrange(len(text := TIMED[name]))
        junk = "".join(rng.choices('\n\t"{[,;-9e ', k=rng.randrange(3)))
        try:
            found = imported(tmp_path / name, text[:at] + junk + text[at + rng.randrange(30) :])
            assert all(u.text for u in found)
        except UserError:
            refused += 1
    assert 0 < refused < 150


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("take.txt", "1.0\t1.0\tone", "take.txt:1: a label at a point"),
        ("take.txt", "1.0\t2.0\tone\n3.0\t4.0\t", "take.txt:2: a label with no text"),
        ("take.txt", "n/a\t1.0\tone\n3.0\t4.0\ttwo", "take.txt:1: 'n/a' is not a time"),
        ("other.txt", "1.0\t2.0\tone", "no recording named other"),
        ("take.TextGrid", textgrid("a", "b"), "--tier; its interval tiers are 'a', 'b'"),
        ("m.csv", "path,start,end,label\ntake.wav,2,1,x", r":2: the start \(2\) must be before"),
        ("m.csv", "path,start,end,label\ntake.wav,-1,1,x", ":2: '-1' is not a time"),
        ("m.csv", "path,start,label\ntake.wav,2,x", "none named end or duration"),
        ("m.csv", "path,start_ms,end_ms,label\ntake.wav,2,900,x", "not in seconds"),
        ("m.json", '{"audio_filepath": "take.wav",\n"text": "x"}', ":1: expected one whole JSON"),
        ("m.json", '{"audio_filepath": "take.wav", "label": [1]}', ":1: label must be text"),
    ],
)
def test_bad_labels_are_refused_with_their_cause(tmp_path, name, text, cause):
    with pytest.raises(UserError, match=cause):
        imported(touch(tmp_path, "take.wav") / name, text)


def test_a_folder_of_label_files_and_a_named_tier(tmp_path):
    source = touch(tmp_path / "r", "ann/take.wav", "bob/take.flac", "bob/bare.wav")
    for speaker in ("ann", "bob"):
        (source / speaker / "take.TextGrid").write_text(textgrid("a", "b"))
    done = run(
        "prepare", source, tmp_path / "d", "--pattern", "{speaker}/*.TextGrid", "--tier", "b"
    )
    found = read_data_dir(tmp_path / "d")
    assert spans(found) == 2 * SPANS and "bare.wav" in done.stderr
    assert all(f"/{u.speaker}/take." in u.source for u in found)


def test_an_mlf_with_no_times_gives_transcripts(tmp_path):
    text = '#!MLF!#\n"*/ann_1.lab"\nsil\none\ntwo\n.\n'
    (found,) = imported(touch(tmp_path, "wav/ann_1.wav") / "w.mlf", text, "{speaker}_*")
    assert (found.text, found.speaker, found.segment) == ("one two", "ann", None)


def test_common_voice_has_clips_and_prose(tmp_path):
    rows = ["client_id\tpath\tsentence", 'a\t1.mp3\t"Two, one.', "b\t2.mp3\ttwo two!"]
    found = imported(touch(tmp_path, "clips/1.mp3", "clips/2.mp3") / "v.tsv", "\n".join(rows))
    assert [(u.speaker, u.text) for u in found] == [("a", "two one"), ("b", "two two")]


@pytest.mark.parametrize("column", ["text", "Transcript", "sentence", "label"])
def test_only_a_label_column_joins_its_words(tmp_path, column):
    (touch(tmp_path, "a.wav") / "m.csv").write_text(f"path,{column}\na.wav,0  1 6\n")
    log = run("prepare", "m.csv", "d", cwd=tmp_path).stderr
    assert read_data_dir(tmp_path / "d")[0].text == ("0_1_6" if column == "label" else "0 1 6")
    assert ("name the column text" in log) == (column == "label")


@pytest.mark.parametrize(("stored", "written"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_a_path_finds_its_file_in_either_normal_form(tmp_path, stored, written):
    name = unicodedata.normalize(stored, "zoë/zéro.wav")
    text = unicodedata.normalize(written, "path,label\nzoë/zéro.wav,0")
    assert imported(touch(tmp_path, name) / "m.csv", text)[0].source == str(tmp_path / name)


@pytest.mark.parametrize("layout", ["{split}/{label}", "{label}/{split}", "data/{split}/{label}"])
def test_the_folders_of_splits_are_not_labels(tmp_path, layout):
    pairs = [(label, split) for label in "01" for split in ("test", "train")]
    touch(tmp_path, *(layout.format(label=a, split=b) + "/x.wav" for a, b in pairs))
    assert sorted((u.text, u.split) for u in import_corpus(tmp_path, None)) == pairs


@pytest.mark.parametrize(
    "folders", ["train test", "ann/0 ann/1 bob/0 bob/1", "all/0 all/1", "train/0 train/1 more/0"]
)
def test_folders_that_could_be_read_in_two_ways_are_refused(tmp_path, folders):
    with pytest.raises(UserError, match="--pattern"):
        import_corpus(touch(tmp_path, *(f"{name}/x.wav" for name in folders.split())), None)


@pytest.mark.parametrize("first", ["region", "speaker1"])
def test_a_speaker_may_be_spread_over_two_fields(tmp_path, first):
    touch(tmp_path, "R1S1T1D1.wav", "R1S1T2D1.wav", "R2S1T1D1.wav")
    found = import_corpus(tmp_path, f"R{{{first}}}S{{speaker}}T{{take}}D{{label}}.wav")
    assert [u.speaker for u in found] == ["1_1", "1_1", "2_1"]


def test_split_follows_a_manifests_column_and_leaves_out_the_development_part(tmp_path):
    rows = [f"{DEMO}/0_m1_{n}.flac,0,{name}" for n, name in enumerate(["Train", "dev", "test"])]
    (tmp_path / "m.csv").write_text("\n".join(["path,label,split", *rows]))
    run("prepare", "m.csv", "d", cwd=tmp_path)
    for options, trained in ([], ["train"]), (["--train-split", "train,dev"], ["train", "dev"]):
        run("split", "--test-split", "test", *options, "d", "a", "b", cwd=tmp_path)
        assert [u.split for u in read_data_dir(tmp_path / "a")] == trained
        assert [u.id for u in read_data_dir(tmp_path / "b")] == ["0-0_m1_2"]
    assert "are dev, test, train" in fails(
        "split", "--test-split", "x", "d", "a", "b", cwd=tmp_path
    )


def test_an4s_manifest(corpora):
    found = import_corpus(corpora / "an4/MANIFEST.tsv", None)
    assert (len(found), len({u.speaker for u in found})) == (1078, 84)
    assert sum(u.split == "test" for u in found) == 130
    assert not any("_" in u.text for u in found)


@pytest.fixture
def cases(corpora):
    folder = corpora.parent / "cases/corpora"
    return folder if folder.exists() else pytest.skip(f"{folder} does not exist")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("common-voice/validated.tsv", (4, 2, 2)),
        ("json-lines/manifest.json", (4, 2, 1)),
        *((f"timed-labels/take.{form}", (4, 2, 1)) for form in ("txt", "TextGrid", "mlf")),
    ],
)
def test_real_corpora(cases, source, expected):
    found = import_corpus(cases / source, None)
    assert (len(found), len({u.text for u in found}), len({u.speaker for u in found})) == expected


def test_a_real_list_and_a_label_of_one_speaker(cases, tmp_path):
    corpus = cases / "test-list/corpus"
    run("prepare", corpus, "d", cwd=tmp_path)
    run("split", "--test-list", corpus / "testing_list.txt", "d", "a", "b", cwd=tmp_path)
    assert [u.id for u in read_data_dir(tmp_path / "b")] == ["one-b_nohash_0", "two-b_nohash_0"]
    corpus = cases / "labels-of-one-speaker/corpus"
    run("prepare", corpus, "d", "--pattern", "{label}_{speaker}_{take}.wav", cwd=tmp_path)
    said = out("validate", "d", cwd=tmp_path)
    assert "label two is said only by a" in said and "label too is said only by b" in said
