"""Focal words: the unexplained spikes that a model also overuses."""

import pandas as pd

from delvelab.errors import UserError
from delvelab.focal.review import Review
from delvelab.focal.wordtables import WordTable, marked_words, settings_of


def select(spikes: WordTable, overuse: WordTable, review: Review | None = None) -> pd.DataFrame:
    """The significant spikes that are significantly overused, the steepest spike first.

    With a review, only the words that it includes. The result has each word's figures as a
    spike, then `overuse_pct` and `overuse_q`. Juzek and Ward's own sheet, with its column
    `also_AI_overuse`, serves as either table.
    """
    used = [settings_of(source).get("tokenizer") for source in (spikes, overuse)]
    if all(used) and used[0] != used[1]:
        raise UserError(
            f"{spikes} used the `{used[0]}` tokeniser and {overuse} `{used[1]}`, so their words "
            f"differ. Run `focal overuse` again with --tokenizer {used[0]}."
        )
    words = marked_words(spikes, "significant")
    if review is not None:
        words = words[words["word"].isin(review.words)]
    overused = marked_words(overuse, "also_AI_overuse", "significant")
    renamed = overused.rename(columns={"increase_pct": "overuse_pct", "q": "overuse_q"})
    return words.merge(renamed.filter(["word", "overuse_pct", "overuse_q"]), on="word")
