"""Studies that ask for ranks, scores, comments and right answers."""

import pandas as pd

from delvelab.experiment import init_study
from tests.experiment.sites import configure

RANK = {"name": "overall", "question": "Which place?", "kind": "rank"}
LABELS = {"name": "clear", "question": "How clear?", "kind": "score"}
LABELS["labels"] = ["Unclear", "Fair", "Clear"]
SLIDER = {"name": "true", "question": "How true?", "kind": "score", "range": [0, 100]}
WHY = {"name": "why", "question": "Why?", "kind": "comment"}


def study_of(folder, systems="abcde", prompts=12, columns=None, **settings):
    """Make a study of made-up outputs that name their systems. `columns` adds cells to a row."""
    rows = [
        {"system": s, "item_set": str(n), "prompt": f"Question {n}?", "text": f"Answer {n} by {s}."}
        for s in systems
        for n in range(prompts)
    ]
    rows = [row | (columns(row) if columns else {}) for row in rows]
    pd.DataFrame(rows).to_csv(path := folder.with_suffix(".csv"), index=False)
    init_study(folder, trials={"critical": min(6, prompts)}, texts=path, open_entry=True)
    configure(folder, **settings)
    return folder
