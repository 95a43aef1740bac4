"""Doubtful labels."""

from digitkern.corpus.labels import label_warnings


def test_sound_labels_get_no_warning():
    assert label_warnings(["one two", "two one one"] * 4, ["ann", "bob"] * 4) == []
    assert label_warnings(["one", "two"] * 5, ["ann"] * 10) == []
    assert label_warnings(["", ""], ["", ""]) == []


def test_each_kind_of_doubt_is_named_once():
    rows = [(label, speaker) for label in ("seven", "two", "six") for speaker in "ab"] * 10
    rows += [("sevem", "a"), ("rare", "a"), ("rare", "b"), *[("own", "b")] * 9]
    typo, thin, voice = label_warnings(*zip(*rows, strict=True))
    assert typo == "thin class: label sevem has only 1 recording(s); is it a slip for seven?"
    assert thin == "thin class: label rare has only 2 recording(s)"
    assert voice.startswith("label own is said only by b,")


def test_a_thousand_like_faults_take_a_few_lines():
    lines = label_warnings([f"take{n}" for n in range(1000)], [""] * 1000)
    assert lines[8:] == ["... and 992 more of this kind (thin classes)"]
