import html
import json
import os
import re
import subprocess

import numpy as np
import pytest
from helpers import DEMO, data_dir, demo_rows, program, run

from digitkern.data.index import Item
from digitkern.scoring import figures, report
from digitkern.scoring.answers import Answer, Word
from digitkern.scoring.evaluation import Evaluation, Protocol

NASTY = "<img/src=x/onerror=document.title='owned'>$\\frac{$"

# The page forbids scripts, so a page around it looks in.
PROBE = """<iframe src="report.html" width="1200" height="900"></iframe><script>
onload = async () => {
  const page = frames[0].document, all = name => [...page.querySelectorAll(name)];
  const seconds = await Promise.all(all("audio").map(async ({src}) => {
    const bytes = new DataView(await (await fetch(src)).arrayBuffer());
    return bytes.getUint32(40, true) / bytes.getUint32(28, true);
  }));
  document.body.textContent = JSON.stringify({
    title: page.title, text: page.body.innerText, scripts: all("script").length, seconds,
    cards: all("article").map(card => card.innerText), widths: all("img").map(i => i.naturalWidth),
    sources: all("[src], [href]").map(e => (e.src || e.href).slice(0, 5)),
    playable: all("audio").every(a => !a.error),
    overflows: page.documentElement.scrollWidth > 1200,
  });
};</script>"""


@pytest.fixture
def mislabelled(tmp_path):
    wrong = [(NASTY, DEMO / "4_m3_0.flac", NASTY, NASTY), ("z", DEMO / "5_m1_0.flac", 9, "m1")]
    return data_dir(tmp_path / "d", demo_rows() + wrong)


def test_the_page_in_a_browser(model, mislabelled, tmp_path):
    run("evaluate", "--report", tmp_path / "report.html", model, mislabelled)
    (tmp_path / "probe.html").write_text(PROBE)
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--allow-file-access-from-files",
        "--virtual-time-budget=5000",
        "--dump-dom",
    ] + ["--no-sandbox"] * (os.geteuid() == 0)
    line = [
        program("chromium"),
        *flags,
        f"--user-data-dir={tmp_path}/profile",
        (tmp_path / "probe.html").as_uri(),
    ]
    dom = subprocess.run(line, capture_output=True, text=True, check=True, timeout=120).stdout
    page = json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom, re.S)[1]))

    assert (page["title"], page["scripts"], set(page["sources"])) == ("model.h5 on d", 0, {"data:"})
    for part in (
        "90.00%",
        "95% interval",
        "were heard in training",
        "Confusion matrix",
        "By speaker",
        NASTY,
    ):
        assert part in page["text"]
    confidences = [float(re.search(r"confidence ([\d.]+)", card)[1]) for card in page["cards"]]
    assert len(confidences) == 2 and confidences == sorted(confidences, reverse=True)
    assert len(page["widths"]) == 3 and min(page["widths"]) > 100
    assert len(page["seconds"]) == 2 and min(page["seconds"]) > 0.3 and page["playable"]
    assert not page["overflows"]


def test_a_report_from_an_archive_has_no_audio_and_figures_are_saved(model, mislabelled, tmp_path):
    run("featurize", mislabelled, "f.h5", cwd=tmp_path)
    run("evaluate", "--report", "r.html", "--figures", "figures", model, "f.h5", cwd=tmp_path)
    page = (tmp_path / "r.html").read_text()
    assert "<audio" not in page and "not at hand" in page
    starts = {
        path.name: path.read_bytes()[1:4].decode() for path in (tmp_path / "figures").iterdir()
    }
    assert starts == {
        f"{n}.{f}": f.upper()
        for n in ("confusion", "speakers", "rejection")
        for f in ("pdf", "png")
    }


def test_strings_are_scored_by_their_aligned_words():
    def answer(said, heard, confidence):
        words = tuple(map(Word, heard.split()))
        return Answer(Item(said, said), words, confidence, is_string=True)

    answers = [answer("a b c", "a c", 0.95), answer("a b", "a c", 0.95), answer("c", "c b", 0.25)]
    evaluation = Evaluation([*answers, answer("b b", "b b", 0.95)], Protocol("unseen", ""))
    names, matrix = evaluation.confusion
    assert names == ["a", "b", "c", "<none>"]
    assert matrix == [[2, 0, 0, 0], [0, 2, 1, 1], [0, 0, 2, 0], [0, 1, 0, 0]]
    assert evaluation.labels == {"a": (2, 2), "b": (2, 4), "c": (2, 2)}
    assert evaluation.calibration_error == pytest.approx((3 * 0.95 - 1 + 0.25) / 4)
    page = report.as_html(evaluation, "title", lambda _: report.Clip())
    assert re.search(r'class="score">37.50% <[^>]*>word error rate', page)


def test_a_strings_words_stand_aligned_over_its_spectrogram():
    words = Word("1", 1, 0.2, 0.6), Word("3", 1, 1.2, 1.6), Word("9", 1, 1.6, 2.0)
    answer = Answer(Item("u", "1 2 3 4"), words, is_string=True)
    [axes] = figures.spectrogram(np.ones((220, 129)), 0.01, 8000, answer).axes
    texts = [text for text in axes.texts if text.get_position()[0]]
    assert [text.get_text() for text in texts] == list("12341*39")
    assert [t.get_position()[0] for t in texts] == pytest.approx(2 * [0.4, 0.9, 1.4, 1.8])
    assert [text.get_color() == "black" for text in texts] == 2 * [True, False, True, False]
