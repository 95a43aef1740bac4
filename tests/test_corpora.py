"""prepare, validate, split and data directories."""

import os
import shutil
import subprocess

import numpy as np
import pytest
from helpers import (
    DEMO,
    RATE,
    data_dir,
    demo_rows,
    fails,
    out,
    result,
    run,
    save,
    spoken,
    table,
    word,
)

from digitkern.corpus.datadir import read_data_dir


def folder_of(root, names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(DEMO / "0_m1_0.flac", root / name)
    return root


def contents(folder):
    return sorted((u.text, u.speaker) for u in read_data_dir(folder))


def follows_kaldis_rules(folder):
    for path in folder.iterdir():
        keys = [line.split()[0] for line in path.read_bytes().splitlines()]
        assert keys == sorted(set(keys)) and path.read_bytes().endswith(b"\n")
    speakers = table((folder / "utt2spk").read_text())
    assert list(speakers.values()) == sorted(speakers.values())
    inverse = table((folder / "spk2utt").read_text())
    return {key: speaker for speaker, keys in inverse.items() for key in keys.split()} == speakers


def test_prepare_takes_names_as_they_come(tmp_path):
    good = ["a/zoom in_ann_1.WAV", "b/zoom in_ann_1.wav", "صفر_ann-b_1 (2).wav", "0_ann(x)_[1].wav"]
    junk = [
        "__MACOSX/0_x_1.wav",
        "._0_x_1.wav",
        ".git/0_x_1.wav",
        "notes.txt",
        "stray.wav",
        "0_x_1.mp3",
    ]
    source = folder_of(tmp_path / "my recordings", good + junk)
    (source / "loop").symlink_to(source)
    log = run("prepare", source, tmp_path / "d", "--pattern", "{label}_{speaker}_{take}.wav").stderr
    assert contents(tmp_path / "d") == [
        ("0", "ann(x)"),
        ("zoom_in", "ann"),
        ("zoom_in", "ann"),
        ("صفر", "ann-b"),
    ]
    assert [name for name in junk if f"  {name}\n" in log] == ["stray.wav", "0_x_1.mp3"]
    assert follows_kaldis_rules(tmp_path / "d")


def test_prepare_takes_a_folder_a_label(tmp_path):
    run(
        "prepare",
        folder_of(tmp_path / "r", ["up/1.wav", "up/x.txt", "go on/deep/1.flac"]),
        tmp_path / "d",
    )
    assert contents(tmp_path / "d") == [("go_on", ""), ("up", "")]
    assert follows_kaldis_rules(tmp_path / "d")


def test_the_other_names_settle_a_field_that_holds_the_separator(tmp_path):
    source = folder_of(tmp_path / "r", ["7_bob_0.wav", "7_mary_ann_1.wav", "zoom_in_bob_1.wav"])
    run("prepare", source, tmp_path / "d", "--pattern", "{label}_{speaker}_{take}.wav")
    assert contents(tmp_path / "d") == [("7", "bob"), ("7", "mary_ann"), ("zoom_in", "bob")]


def test_prepare_does_not_guess(tmp_path):
    source = folder_of(tmp_path / "r", ["0_mary_ann_1.wav"])
    assert "more than one way" in fails(
        "prepare", source, tmp_path / "d", "--pattern", "{label}_{speaker}_{take}.wav"
    )
    assert "--pattern" in fails("prepare", source, tmp_path / "d")
    assert "{label}" in fails(
        "prepare", source, tmp_path / "d", "--pattern", "{digit}.wav", status=2
    )
    assert not (tmp_path / "d").exists()


def test_a_manifests_paths_count_from_it_and_its_bad_rows_are_named(tmp_path):
    manifest = folder_of(tmp_path / "r", ["x/a.wav", "b.wav"]) / "list.csv"
    manifest.write_text("Corpus;;\nFile;Label;Speaker\nx\\a.wav;007;Ann Lee\n;;\nb.wav;NA;Bob\n")
    run("prepare", "r/list.csv", "d", cwd=tmp_path)
    assert contents(tmp_path / "d") == [("007", "Ann_Lee"), ("NA", "Bob")]
    assert all(os.path.isfile(u.source) for u in read_data_dir(tmp_path / "d"))
    manifest.write_text("path,label\nb.wav,1\nb.wav,2\nc.wav,1\nx/a.wav,\n")
    message = fails("prepare", manifest, tmp_path / "d")
    assert all(
        part in message
        for part in (":3: b.wav is already on line 2", ":4: no such file", ":5: no label")
    )
    manifest.write_text("path,label,speaker\nb.wav,1,Ann\nx/a.wav,2,ann\n")
    assert "speakers Ann and ann" in fails("prepare", manifest, tmp_path / "d")
    manifest.write_text("path,label\nb.wav,é\n", "cp1252")
    assert "UTF-8" in fails("prepare", manifest, tmp_path / "d")


def test_a_folder_with_other_files_is_never_replaced(small, tmp_path):
    (small / "feats.scp").write_text("precious")
    assert "feats.scp" in fails("prepare", DEMO, small, "--pattern", "{label}_*.flac")
    assert "both an input and the output" in fails("split", small, small, tmp_path / "test")
    assert len(read_data_dir(small)) == 18


def test_an_untidy_data_directory_gives_the_clean_archive(small, tmp_path):
    run("featurize", small, tmp_path / "clean.h5")
    for path in small.iterdir():
        lines = [line.replace(" ", "\t ", 1) + " " for line in path.read_text().splitlines()]
        path.write_bytes("\r\n\r\n".join(lines[::-1]).encode("utf-8-sig"))
    run("featurize", small, tmp_path / "untidy.h5")
    assert (tmp_path / "clean.h5").read_bytes() == (tmp_path / "untidy.h5").read_bytes()


def test_duplicate_and_missing_keys_are_refused_with_file_and_line(small, tmp_path):
    lines = (small / "text").read_text().splitlines(keepends=True)
    (small / "text").write_text("".join([*lines[1:], lines[4], "ghost 1\n"]))
    message = fails("featurize", small, tmp_path / "f.h5")
    for part in (
        "text:18: duplicate key m1-1-1",
        "wav.scp:1: m1-0-0 is missing from",
        "text:19: ghost is missing",
    ):
        assert part in message


def test_a_piped_entry_runs_only_when_allowed(model, tmp_path):
    command = f"touch ran && cat {DEMO / '6_m1_0.flac'} |"
    folder = data_dir(tmp_path / "d", [("a", command, 6, "s")])
    for line in (
        ["recognize", model, folder],
        ["validate", folder],
        ["featurize", "--skip-bad", folder, "f.h5"],
        ["split", folder, "x", "y"],
    ):
        message = fails(*line, cwd=tmp_path)
        assert command in message and "--allow-pipes" in message and not (tmp_path / "ran").exists()
    assert (
        out(
            "recognize",
            model,
            folder,
            cwd=tmp_path,
            env={**os.environ, "DIGITKERN_ALLOW_PIPES": "1"},
        )
        == "a 6\n"
    )
    data_dir(folder, [("broken", "(echo no disk >&2; exit 3) | cat |", 6, "s")])
    assert "broken" in (message := fails("recognize", "--allow-pipes", model, folder))
    assert "status 3: no disk" in message


def test_segments_decode_each_recording_once(model, tmp_path):
    samples = np.concatenate(
        [np.resize(np.pad(word(label), (0, RATE)), RATE) for label in (2, 9, 4)]
    )
    folder = tmp_path / "d"
    folder.mkdir()
    (folder / "wav.scp").write_text(
        f"long echo >>count && cat {save(tmp_path / 'long.wav', samples)} |\n"
    )
    (folder / "segments").write_text(
        "c long 2 -1\na long 0 1\nb long 1.0 2\nd long 2 3.4\ne long 2 4\n"
    )
    done = run("recognize", "--allow-pipes", model, folder, cwd=tmp_path, status=1)
    assert done.stdout == "a 2\nb 9\nc 4\nd 4\n"
    assert "the recording ends at 3.00 s" in done.stderr
    assert (tmp_path / "count").read_text() == "\n"
    run("split", "--allow-pipes", "--test-ids", "c", folder, "train", "test", cwd=tmp_path)
    assert (tmp_path / "test/segments").read_text() == "c long 2.0 3.0\n"


def test_validate_reports_everything_at_once(tmp_path):
    extra = {
        "gone": tmp_path / "gone.wav",
        "mute": save(tmp_path / "mute.wav", 0 * word()),
        "loud": save(tmp_path / "loud.wav", np.clip(20 * word(), -1, 1)),
        "fast": save(tmp_path / "fast.wav", word(take=1), 16000),
        "long": save(tmp_path / "long.wav", np.pad(word(), 5 * RATE)),
        "twin": save(tmp_path / "twin.wav", word(0)),
    }
    rows = demo_rows() + [
        (key, path, "rare" if key == "fast" else 0, "x") for key, path in extra.items()
    ]
    folder = data_dir(tmp_path / "d", rows)
    with (folder / "text").open("a") as text:
        text.write("ghost 1\n")
    lines = out("validate", folder, status=1).splitlines()
    expected = [
        ("gone", "No such file"),
        ("mute", "silent"),
        ("loud", "clipped"),
        ("mixed", "16000"),
        ("long.wav", "very long"),
        ("identical", "m1-0-0, twin"),
        ("thin", "rare"),
        ("ghost", "missing"),
    ]
    assert [
        pair for pair in expected if not any(all(p in line for p in pair) for line in lines)
    ] == []


def test_validate_sums_up_like_faults(tmp_path):
    rows = [(f"u{n}", tmp_path / f"{n}.wav", n % 2, f"s{n % 3}") for n in range(1000)]
    folder = data_dir(tmp_path / "d", rows)
    lines = out("validate", folder, status=1).splitlines()
    assert len(lines) == 10 and "992 more" in lines[8] and "1000 error(s)" in lines[9]
    assert len(out("validate", "--all", folder, status=1).splitlines()) == 1001


def test_validate_takes_transcripts_of_several_words(tmp_path):
    rows = [(key, path, f"{n} {n} 1", speaker) for key, path, n, speaker in demo_rows()]
    assert out("validate", "--strict", data_dir(tmp_path / "d", rows)).count("\n") == 1


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("utt2spk", "m1-0-1 m1", "m1-0-1 M1", "utt2spk:2: the speakers M1 and m1 differ only in"),
        ("utt2spk", "m1-0-1 m1", "m1-0-1 m\u200d1", "'m\\u200d1' look the same"),
        ("text", "m1-0-1 0", "m1-0-1 \uff10", "text:2: the labels '0' and '\\uff10' look the"),
    ],
)
def test_names_that_look_alike_are_refused(small, name, old, new, cause):
    (small / name).write_text((small / name).read_text().replace(old, new))
    assert cause in fails("crossval", small)
    assert cause in out("validate", small, status=1)


def test_invisible_marks_are_no_part_of_a_name(small):
    clean = read_data_dir(small)
    for name in ("text", "utt2spk"):
        text = (small / name).read_text().replace("\n", "\u200b\n\u200e ", 3)
        (small / name).write_text(text)
    assert read_data_dir(small) == clean


def test_a_segment_may_name_its_channel(model, tmp_path):
    sides = np.stack([np.pad(word(label), (0, RATE))[:RATE] for label in (2, 9)], axis=1)
    folder = tmp_path / "d"
    folder.mkdir()
    (folder / "wav.scp").write_text(f"call {save(tmp_path / 'call.wav', sides)}\n")
    (folder / "segments").write_text("a call 0 1 0\nb call 0 1 1\n")
    assert out("recognize", model, folder) == "a 2\nb 9\n"
    run("split", "--test-ids", "b", folder, "train", "test", cwd=tmp_path)
    assert (tmp_path / "train/segments").read_text() == "a call 0.0 1.0 0\n"
    (folder / "segments").write_text("a call 0 1 2\n")
    assert "channels are 0 to 1" in fails("recognize", model, folder)


def test_split_leaves_out_a_segment_that_overlaps_a_test_one(tmp_path):
    folder, samples = tmp_path / "d", spoken([1, 2, 3, 4])[0]
    folder.mkdir()
    takes = save(tmp_path / "r.wav", samples), save(tmp_path / "q.wav", samples / 2)
    (folder / "wav.scp").write_text("r {}\nq {}\n".format(*takes))
    (folder / "segments").write_text("a r 0 1.5\nb q 0.7 2\nc r 1.45 2.5\n")
    assert "\n  b" in run("split", "--test-ids", "a", folder, "x", "y", cwd=tmp_path).stderr
    assert [u.id for u in read_data_dir(tmp_path / "x")] == ["c"]


def test_a_copy_at_another_volume_is_found(tmp_path):
    rows = demo_rows()
    quiet = save(tmp_path / "quiet.wav", -0.37 * word(0))
    folder = data_dir(tmp_path / "d", [*rows, ("z", quiet, 0, "z")])
    assert "m1-0-0, z; their labels or speakers differ" in out("validate", folder, status=1)
    run("split", "--test-speakers", "z", folder, "train", "test", cwd=tmp_path)
    assert {u.id for u in read_data_dir(tmp_path / "train")} == {row[0] for row in rows[1:]}


def test_split_takes_a_list_of_ids_or_files(small, tmp_path):
    lines = ["m1-0-0", "recordings\\1_m1_0.flac ", "", "2_f1_1", str(DEMO / "2_f1_2.flac"), "x.wav"]
    (tmp_path / "list").write_text("\r\n".join([*lines, "f1-0-0 0"]), "utf-16")
    call = "split", "--test-list", "list", small, "train", "test"
    assert "list:6: x.wav" in run(*call, cwd=tmp_path).stderr
    ids = [u.id for u in read_data_dir(tmp_path / "test")]
    assert ids == ["f1-0-0", "f1-2-1", "f1-2-2", "m1-0-0", "m1-1-0"]
    (tmp_path / "list").write_text("x.wav")
    assert "names none of the utterances" in fails(*call, cwd=tmp_path)


def test_validate_passes_a_clean_corpus(demo):
    assert out("validate", "--strict", demo / "all").endswith("0 error(s), 0 warning(s)\n")


@pytest.fixture
def twins(tmp_path):
    """Four speakers, of whom m1 and z are one."""
    rows = demo_rows(speakers=["m1", "f1", "f2"])
    return data_dir(
        tmp_path / "twins", rows + [(f"z{key}", *rest[:2], "z") for key, *rest in rows[:9]]
    )


@pytest.mark.parametrize(
    "options", ["--seed 0", "--seed 1", "--seed 3", "--by utterance", "--test-speakers z"]
)
def test_split_keeps_speakers_and_copies_on_one_side(twins, tmp_path, options):
    run("split", *options.split(), twins, "train", "test", cwd=tmp_path)
    train, test = (read_data_dir(tmp_path / name) for name in ("train", "test"))
    assert not {u.source for u in train} & {u.source for u in test}
    assert {u.text for u in test} == {"0", "1", "2"}
    assert bool({u.speaker for u in train} & {u.speaker for u in test}) == ("utterance" in options)
    assert len(train + test) == (27 if "z" in options else 36)
    assert follows_kaldis_rules(tmp_path / "train")


def test_folds_keep_copies_together(twins):
    assert [fold["speakers"] for fold in result("crossval", twins)["folds"]] == [
        ["f1"],
        ["f2"],
        ["m1", "z"],
    ]


def test_a_c_locale_changes_nothing(model, tmp_path):
    folder_of(tmp_path / "r", ["零/é.wav"])
    environment = {"LC_ALL": "C", "PATH": os.environ["PATH"]}
    run("prepare", "r", "d", cwd=tmp_path, env=environment)
    assert out("recognize", model, "d", cwd=tmp_path, env=environment) == "零-é 0\n"
    assert subprocess.run(["sort", "-c", tmp_path / "d/text"], env=environment).returncode == 0
