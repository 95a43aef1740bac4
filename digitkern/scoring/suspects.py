"""The utterances whose labels may be wrong, as the table that `mend --corrections` takes back."""

import csv
import io
from collections.abc import Mapping

from digitkern.base.outputs import SUSPECT_COLUMNS
from digitkern.corpus.datadir import Utterance
from digitkern.data.archive import NO_WORD
from digitkern.scoring.evaluation import Evaluation
from digitkern.scoring.text import inert


def as_csv(
    evaluation: Evaluation, transcripts: Mapping[str, str], utterances: Mapping[str, Utterance]
) -> str:
    """A row for each error in which the model proposes words. An archive has no `utterances`."""
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(SUSPECT_COLUMNS)
    for answer in evaluation.wrong:
        if not answer.words or NO_WORD in answer.text.split():
            continue
        utterance = utterances.get(answer.id, Utterance(answer.id, ""))
        times = (segment.start, segment.end) if (segment := utterance.segment) else (None, None)
        writer.writerow(
            [
                *map(inert, (answer.id, utterance.source)),
                *times,
                *map(inert, (answer.speaker, transcripts[answer.id], answer.text)),
                f"{answer.confidence:.4f}",
                "",
            ]
        )
    return buffer.getvalue()
