"""Lists of valid answers, batches of calls, channels and live audio."""

import csv
import json
import select
import signal
import subprocess
import tracemalloc

import numpy as np
import pytest
import soundfile
from helpers import DIGITKERN, RATE, data_dir, fails, out, run, save, spoken, table, word

import digitkern
from digitkern.corpus.choices import MOST_CHOICES, ChoiceList, all_digits
from digitkern.frontend.segmenter import Segmenter
from digitkern.scoring.text import inert

DIGITS = tuple("0123456789")
NAMES = ("eight", "five", "four", "nine", "oh", "one", "seven", "six", "three", "two", "zero")
PINS = ([0, 0, 7, 1], [4, 2, 9, 5], [8, 3, 6, 1])
TEXTS = [" ".join(map(str, pin)) for pin in PINS]


def choices(tmp_path, text, labels=DIGITS, encoding="utf-8"):
    (tmp_path / "c.txt").write_bytes(text.encode(encoding))
    return ChoiceList(tmp_path / "c.txt").spelt(labels)[0]


@pytest.mark.parametrize("labels", [DIGITS, NAMES])
@pytest.mark.parametrize(
    "text",
    [
        "0071\n5550100\n",
        "0 0 7 1\r\n\r\n5 5 5 0 1 0 0\r\n0071",
        "00-71\n(555) 01.00\n",
        "0071\n555.0100\n",
        "00\u201371\n+555\u00a00100\n",
        "oh Zero seven one\n555 oh-one-00\n",
        "٠٠٧١\n５５５０１００\n",
        'Accounts 2024\n""\nAccount no.\n"0071"\n# closed:\n\'5550100\n',
        'name,account,\n"Lee, Ann",="0071",\nBob,"5,550,100",\n,,\n',
        "sep=;\naccount;name\n0071;Ann\n5550100;Bob\n",
        "Ann\t0071\nBob\t5550100\n",
    ],
)
def test_choices_as_users_save_them(text, labels, tmp_path):
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        assert choices(tmp_path, text, labels, encoding) == ["0071", "5550100"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no choices"),
        ("account\n\n", "holds no choices"),
        ("1234\n4.11111E+15\n", ":2: '4.11111E.15' was saved as a number"),
        ("4,11111E+15\n", ":1: .* was saved as a number"),
        ("pin\n1234\n4071.0\n", ":3: '4071.0' was saved as a number"),
        ("".join(f"41111111111111{n}0\n" for n in range(9)), "zeros after its 15th digit"),
        ("id,pin\n1,0071\n2,4071\n", "columns 1 and 2 could both"),
        ("1234,4071,0071\n", "one whole choice on each line"),
        ("1234\n" * 2000 + "1234,4071\n", ":2001: another column"),
        ("1234\n12E4\n", ":2: '12E4' has '12e4', and the model has no such label"),
        ("PK\x03\x04", "workbook"),
        ("1\n" * (MOST_CHOICES + 20), "limit is 1,000,000"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_choices_that_cannot_be_trusted(text, message, tmp_path):
    with pytest.raises(digitkern.UserError, match=message):
        choices(tmp_path, text)


def test_dropped_zeros_are_pointed_out(tmp_path, caplog):
    choices(tmp_path, "\n".join(map(str, range(71, 9999, 100))))
    assert "leading zeros" in caplog.text


def test_choices_of_words_letters_and_numbers(tmp_path):
    labels = ("10", "1", "0", "o", "b", "x-ray", "Stop")
    strings = choices(tmp_path, "10 1\n1 0\nBO1\nx-ray stop\n", labels)
    own = dict(zip(labels, ChoiceList(["1"]).spelt(labels)[1], strict=True))
    said = ["10 1", "1 0", "b o 1", "x-ray Stop"]
    assert len(set(own.values())) == len(labels)
    assert strings == sorted("".join(own[label] for label in each.split()) for each in said)


def test_digits_in_another_language_need_relabelling(tmp_path):
    with pytest.raises(digitkern.UserError, match="mend --rename-label"):
        choices(tmp_path, "0110\n", ("null", "eins"))
    with pytest.raises(digitkern.UserError, match="mend --rename-label"):
        all_digits(("null", "eins"), "model.h5")


@pytest.mark.parametrize("text", ["007", "4111111111111111", "1e5", "3-4", "1.50", "=1", "'a"])
def test_what_a_spreadsheet_would_alter_is_guarded(text):
    assert inert(text) == "'" + text
    assert [inert(safe) for safe in ("0", "70", "0 0 7", "a-1")] == ["0", "70", "0 0 7", "a-1"]


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    """A mono call, one with a string on each side, and one with a silent side."""
    folder = tmp_path_factory.mktemp("calls")
    first, second = (spoken(pin)[0] for pin in PINS[:2])
    save(folder / "=a.wav", first)
    sides = np.pad(first, (0, len(second))), np.pad(second, (len(first), 0))
    save(folder / "day/b.flac", np.column_stack(sides))
    save(folder / "day/c.wav", np.column_stack([0 * second, second]))
    (folder / "notes.txt").write_text("not audio")
    (folder / "._a.wav").write_text("not audio")
    return folder


def test_a_folder_of_calls_as_a_table(model, calls, tmp_path):
    (tmp_path / "pins.csv").write_text("pin\n0071\n")
    line = ["recognize", "--choices", tmp_path / "pins.csv", model, ".", "--csv"]
    assert "both an input and the output" in fails(*line, tmp_path / "pins.csv", cwd=calls)
    done = run(*line, tmp_path / "t.csv", cwd=calls, status=1)
    assert done.stdout == f"=a.wav\t{TEXTS[0]}\nday/c.wav\t<unk>\n"
    rows = list(csv.DictReader((tmp_path / "t.csv").read_text("utf-8-sig").splitlines()))
    assert [row["id"] for row in rows] == ["'=a.wav", "day/b.flac", "day/c.wav"]
    assert [row["text"] for row in rows] == [TEXTS[0], "", "<unk>"]
    assert "--channel all" in rows[1]["error"]
    assert rows[2]["heard"] == TEXTS[1]
    assert "one of the choices" in rows[2]["reason"]
    assert "no audio files" in fails("recognize", model, tmp_path)


def test_each_channel_in_every_form(model, calls):
    line = ["recognize", "--sequence", "--channel", "all", model]
    assert out(*line, "day", "none.wav", cwd=calls, status=1).splitlines() == [
        f"day/b.flac:0\t{TEXTS[0]}",
        f"day/b.flac:1\t{TEXTS[1]}",
        "day/c.wav:0\t",
        f"day/c.wav:1\t{TEXTS[1]}",
    ]
    piped = out(*line, "--json", "-", input=(calls / "day/b.flac").read_bytes()).splitlines()
    assert [(a["channel"], a["label"]) for a in map(json.loads, piped)] == [*enumerate(TEXTS[:2])]
    ctm = [each.split() for each in out(*line, "--ctm", "day/b.flac", cwd=calls).splitlines()]
    assert [(each[1], int(each[4])) for each in ctm] == [
        (str(side), digit) for side, pin in enumerate(PINS[:2], 1) for digit in pin
    ]
    rows = out(*line, "--csv", "-", "day/b.flac", cwd=calls).splitlines()[1:]
    assert [row.split(",")[1:3] for row in rows] == [["0", TEXTS[0]], ["1", TEXTS[1]]]


def test_each_channel_of_segments(model, tmp_path):
    sides = [np.resize(word(label), RATE) for label in (3, 8)]
    folder = data_dir(tmp_path, [("r", save(tmp_path / "r.wav", np.column_stack(sides)), "", "")])
    (folder / "utt2spk").unlink()
    end = min(len(word(3)), len(word(8))) / RATE
    (folder / "segments").write_text(f"a r 0 {end}\nb r 0 {end} 1\nc r 0 {end}\n")
    found = table(out("recognize", "--channel", "all", model, folder))
    assert [*found.items()] == [
        ("a:0", "3"),
        ("a:1", "8"),
        ("b:1", "8"),
        ("c:0", "3"),
        ("c:1", "8"),
    ]


def test_shards_belong_together_by_the_content_of_their_choices(model, calls, tmp_path):
    for name, number, text in (("a", 1, "0071"), ("b", 2, "0071"), ("a", 2, "4295")):
        (tmp_path / name).write_text(text)
        line = f"--choices {name} --shard {number}/2 --output {name}{number}".split()
        run("recognize", *line, model, calls / "=a.wav", calls / "day/c.wav", cwd=tmp_path)
    run("merge", "a1", "b2", "whole", cwd=tmp_path)
    assert "another corpus or run" in fails("merge", "a1", "a2", "other", cwd=tmp_path)


def pcm(samples):
    return (samples * 32767).astype("<i2").tobytes()


def test_raw_audio(model):
    data = (word(5).repeat(2) * 32767).astype(">i2").tobytes()
    line = ["--raw-rate", RATE, "--raw-encoding", "S16_BE", "--raw-channels", 2]
    assert out("recognize", *line, model, "-", input=data) == b"-\t5\n"
    assert b"--raw-rate" in fails("recognize", "--live", model, "-", input=data)


@pytest.fixture(scope="module")
def recognizer(demo):
    return digitkern.load(demo / "model.h5")


@pytest.fixture(scope="module")
def talk():
    """Three PINs and a beep in noise that comes and goes; and the middle of each word."""
    parts, middles, random = [], [], np.random.default_rng(1)
    for pin, pause, noise in zip(PINS, (0.25, 0.55, 0.4), (0, 0.004, 0), strict=True):
        samples, own = spoken(pin, pause=pause)
        middles += [sum(map(len, parts)) / RATE + 2 + middle for middle in own]
        samples = np.pad(samples, (2 * RATE, RATE))
        parts.append(samples + (1e-3 + noise) * random.standard_normal(len(samples)))
    beep = np.pad(0.2 * np.sin(np.arange(RATE // 4)), RATE)
    return np.concatenate([*parts, beep + 1e-3 * random.standard_normal(len(beep))]), middles


def fed(stream, samples, block, rate=RATE):
    """Each answer, with the time at which it came."""
    found = [
        (answer, (at + block) / rate)
        for at in range(0, len(samples), block)
        for answer in stream.feed(samples[at : at + block])
    ]
    return found + [(answer, len(samples) / rate) for answer in stream.close()]


def test_a_stream_answers_each_string_soon_after_its_end(recognizer, talk):
    samples, middles = talk
    found = fed(recognizer.stream(RATE), samples, 80)
    assert [answer.text for answer, _ in found] == TEXTS
    for word_, middle in zip((w for a, _ in found for w in a.words), middles, strict=True):
        assert word_.start < middle < word_.end
    for (_, came), pin, middle in zip(found, PINS, middles[3::4], strict=True):
        half = (len(spoken(pin[-1:], pause=0)[0]) / RATE) / 2
        assert came - (middle + half) <= 0.7
    for block in (1237, len(samples)):
        again = fed(recognizer.stream(RATE), samples, block)
        assert [answer.words for answer, _ in again] == [answer.words for answer, _ in found]


def test_a_stream_keeps_to_its_grammar_and_its_channels(recognizer, talk):
    sides = np.column_stack([talk[0], np.roll(talk[0], 3 * RATE)]).repeat(2, axis=0)
    stream = recognizer.stream(2 * RATE, 2, channel="all", choices=["0071", "8361"])
    found = [(a.channel, a.text, a.heard) for a, _ in fed(stream, sides, 1600)]
    texts = [TEXTS[0], "<unk>", TEXTS[2]]
    assert found == [(side, *pair) for pair in zip(texts, TEXTS, strict=True) for side in (0, 1)]
    with pytest.raises(digitkern.SettingError, match="closed"):
        stream.feed(sides)
    assert stream.close() == []


def test_a_stream_may_start_and_end_within_speech(recognizer):
    for labels in ([7], PINS[1]):
        samples = spoken(labels, pause=0.2)[0][RATE // 5 : -RATE // 5]
        [(answer, _)] = fed(recognizer.stream(RATE), samples, 160)
        assert answer.text.split() == list(map(str, labels))


def test_endless_speech_is_cut_between_words(recognizer):
    labels = list(range(10)) * 6
    found = fed(recognizer.stream(RATE), spoken(labels, pause=0.3)[0], 4000)
    assert len(found) > 1
    assert max(answer.end - answer.start for answer, _ in found) <= 30.5
    assert " ".join(answer.text for answer, _ in found).split() == list(map(str, labels))


def test_a_noise_that_starts_becomes_the_background(recognizer):
    noise = np.random.default_rng(0).standard_normal(6 * RATE) * np.repeat([1e-4, 0.02], 3 * RATE)
    segmenter = Segmenter(recognizer.model.frontend)
    segmenter.feed(noise[: 4 * RATE].astype(np.float32))
    assert segmenter.under_way is None
    assert fed(recognizer.stream(RATE), noise, 800) == []


def test_a_washing_machine_says_nothing(recognizer, corpora):
    samples, rate = soundfile.read(corpora / "noise/washing_machine.flac")
    assert fed(recognizer.stream(rate), samples[: 30 * rate], rate, rate) == []


def test_a_stream_forgets(recognizer):
    stream, samples = recognizer.stream(RATE), np.pad(spoken([4])[0], (0, 4 * RATE))
    stream.feed(samples)
    tracemalloc.start()
    sizes = [(len(stream.feed(samples)), tracemalloc.get_traced_memory()[0]) for _ in range(10)]
    tracemalloc.stop()
    assert [count for count, _ in sizes] == [1] * 10
    assert sizes[-1][1] - sizes[1][1] < 4 * len(samples)


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_live_prints_at_once_and_answers_what_is_left(model, stop, status):
    line = [DIGITKERN, "recognize", "--live", "--raw-rate", str(RATE), model, "-"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)

    def as_from_a_terminal():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(line, **pipes, preexec_fn=as_from_a_terminal) as process:
        process.stdin.write(pcm(np.pad(spoken(PINS[0])[0], (0, RATE // 2))))
        process.stdin.flush()
        assert select.select([process.stdout], [], [], 120)[0]
        start, end, text = process.stdout.readline().decode().split("\t")
        assert (round(float(start)), text) == (0, TEXTS[0] + "\n")
        assert float(end) > 2
        process.stdin.write(pcm(spoken(PINS[1], pause=0.25)[0]))
        process.stdin.flush()
        process.send_signal(stop)
        assert process.stdout.read().decode().endswith(f"\t{TEXTS[1]}\n")
        assert process.wait() == status
        assert b"Traceback" not in process.stderr.read()


def test_live_reads_wav_and_prints_json(model, recognizer, talk, tmp_path):
    data = save(tmp_path / "talk.wav", talk[0], subtype="FLOAT").read_bytes()
    lines = out("recognize", "--live", "--json", model, "-", input=data).splitlines()
    answers = [answer for answer, _ in fed(recognizer.stream(RATE), talk[0], 160)]
    assert [(a["label"], a["start"], a["end"]) for a in map(json.loads, lines)] == [
        (a.text, round(a.start, 3), round(a.end, 3)) for a in answers
    ]
    assert "--live takes one input" in fails("recognize", "--live", "--adapt", model, status=2)
