"""Simulated tagged streams with a Zipf vocabulary, built without a loop over tokens."""

import numpy as np
import pandas as pd

from delvelab.tagging import with_words

TAGS = ["NOUN", "VERB", "ADJ", "PROPN", "NOUN", "ADV", "NUM", "ADP", "NOUN", "PUNCT", "DET"]
SENTENCE = 24


def simulated_tokens(documents, length, seed, types=250_000):
    """A token table; 1.2 million tokens hold about 35,000 types."""
    random = np.random.default_rng(seed)
    count = documents * length
    ranks = np.arange(1, types + 1)
    # Real vocabularies follow Zipf's law for a few thousand ranks, and then fall off faster.
    weights = 1 / (ranks + 1.5) / (1 + ranks / 2500) ** 0.9
    drawn = np.repeat(np.arange(types), random.multinomial(count, weights / weights.sum()))
    seen, lemma = np.unique(drawn, return_inverse=True)
    lemma = random.permutation(lemma)
    lemmas = "word" + pd.Index(seen).astype("str")
    tags, tag_of = np.unique(TAGS, return_inverse=True)
    ids = pd.RangeIndex(30_000_000, 30_000_000 + documents).astype("str")
    table = {
        "id": pd.Categorical.from_codes(np.repeat(np.arange(documents), length), ids),
        "sentence": np.tile(np.arange(length, dtype=np.int32) // SENTENCE + 1, documents),
        "form": pd.Categorical.from_codes(
            lemma + len(seen) * (random.random(count) < 0.25), lemmas.append(lemmas + "s")
        ),
        "lemma": pd.Categorical.from_codes(lemma, lemmas),
        "upos": pd.Categorical.from_codes(tag_of[seen % len(TAGS)][lemma], tags),
        "space_after": random.random(count) < 0.85,
    }
    return with_words(pd.DataFrame(table))
