import sys

import pandas as pd
import pytest
import spacy

from delvelab import tagging
from delvelab.errors import UserError
from delvelab.tagging import tag

TEXTS = ["We delved into  Realms.\nIt has been done because it's intricate.", "", "Mice ran."]


def test_tags_are_those_of_the_whole_pipeline_on_any_number_of_cores(monkeypatch):
    monkeypatch.setattr(tagging, "BATCH", 2)
    tokens = tag(TEXTS, workers=2)
    nlp = spacy.load("en_core_web_sm")
    expected = [
        [at, number, token.text, f"{token.lemma_.lower()}_{token.pos_}"]
        for at, text in enumerate(TEXTS)
        for number, sentence in enumerate(nlp(" ".join(text.split())).sents, 1)
        for token in sentence
    ]
    assert tokens[["document", "sentence", "form", "word"]].to_numpy().tolist() == expected
    assert {"delve_VERB", "mouse_NOUN", "._PUNCT"} <= set(tokens["word"])
    pd.testing.assert_frame_equal(tokens, tag(TEXTS, workers=1))


def test_an_interrupted_run_tags_only_what_is_left(tmp_path, monkeypatch):
    monkeypatch.setattr(tagging, "BATCH", 1)
    tag_batch, seen = tagging._tag_batch, []

    def interrupted_once(texts, pipeline):
        seen.extend(texts)
        if len(seen) == 3:
            raise KeyboardInterrupt
        return tag_batch(texts, pipeline)

    monkeypatch.setattr(tagging, "_tag_batch", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        tag(TEXTS, workers=1, store=tmp_path / "store")
    for _ in range(2):
        assert len(tag(TEXTS, workers=1, store=tmp_path / "store")) == 17
        assert seen[3:] == ["Mice ran."]


def test_a_folder_in_another_language_and_its_later_changes(tmp_path):
    nlp = spacy.blank("de")
    ruler = nlp.add_pipe("attribute_ruler")
    ruler.add([[{}]], {"POS": "X"})
    ruler.add([[{"LOWER": "häuser"}]], {"POS": "NOUN", "LEMMA": "Haus"})
    nlp.to_disk(tmp_path / "german")
    tokens = tag(["Alte Häuser"], tmp_path / "german", store=tmp_path / "store")
    assert tokens["word"].tolist() == ["alte_X", "haus_NOUN"]

    ruler.add([[{"LOWER": "alte"}]], {"POS": "ADJ", "LEMMA": "alt"})
    nlp.to_disk(tmp_path / "german")
    tokens = tag(["Alte Häuser"], tmp_path / "german", store=tmp_path / "store")
    assert tokens["word"].tolist() == ["alt_ADJ", "haus_NOUN"]


def test_pipelines_that_cannot_serve(tmp_path, monkeypatch):
    spacy.blank("en").to_disk(tmp_path / "blank")
    with pytest.raises(UserError, match="gives no parts of speech"):
        tag(["Words"], tmp_path / "blank")
    with pytest.raises(UserError, match=r"has no meta\.json"):
        tag(["Words"], tmp_path)
    with pytest.raises(UserError, match="python -m spacy download xx_absent"):
        tag(["Words"], "xx_absent")
    with pytest.raises(UserError, match="Text 1 has over 100,000 characters"):
        tag(["word " * 30_000])
    monkeypatch.setitem(sys.modules, "spacy", None)
    with pytest.raises(UserError, match=r'pip install "\.\[tagging\]"'):
        tag(["Words"], "xx_absent")
