import pytest
import torch
import transformers

from delvelab.errors import UserError
from delvelab.files.store import Store
from delvelab.judge import Pairs, estimate_judging, judge_pairs, read_pairs
from delvelab.llm import Settings, open_model
from delvelab.llm.local.checkpoint import locate
from delvelab.llm.scoring import batches
from delvelab.llm.scoring.rewards import Text, reward_keys
from delvelab.study.items import Item
from delvelab.study.settings import StudySettings
from tests.llm.models import BASE, INSTRUCT, TEMPLATE, tiny

TEXTS = ["We delve in.", "We dig in, naïvely.", "No"]


def among(texts, prompt=""):
    pairs = [(a, b) for n, a in enumerate(texts) for b in texts[n + 1 :]]
    items = [Item(str(n), "critical", "x", (a, b), prompt=prompt) for n, (a, b) in enumerate(pairs)]
    return Pairs(items, StudySettings())


def log_probabilities(spec, text):
    """Of each byte but the first."""
    backend = open_model(spec).backend
    tokens = backend.tokenizer.encode(text)
    logs = backend.network(torch.tensor([tokens])).logits[0].log_softmax(1).detach()
    return logs[range(len(tokens) - 1), tokens[1:]].numpy()


def test_the_papers_first_pair_has_the_reference_rewards(reference):
    first = read_pairs(reference / "delve-study" / "items.csv").items[:1]
    result = judge_pairs(Pairs(first, StudySettings()), INSTRUCT, "likelihood", base=BASE)
    [row] = result.ratings.to_dict("records")
    assert [row["score_a"], row["score_b"]] == pytest.approx([-25.70, -22.22], abs=0.01)
    assert row["choice"] == "b"


@pytest.mark.parametrize("prompt", ["", "Say it"])
def test_likelihood_is_of_the_text_given_its_prompt(tmp_path, prompt):
    tuned, base = tiny(tmp_path / "tuned"), tiny(tmp_path / "base", seed=1)
    before = f"{prompt}\n\n" if prompt else ""
    own, other = (
        log_probabilities(spec, before + TEXTS[0])[max(0, len(before) - 1) :]
        for spec in (tuned, base)
    )
    alone = judge_pairs(among(TEXTS, prompt), tuned, "likelihood")
    assert alone.ratings["score_a"][0] == pytest.approx(own.mean(), abs=1e-4)
    result = judge_pairs(among(TEXTS, prompt), tuned, "likelihood", base=base, words=["delve"])
    assert result.ratings["score_a"][0] == pytest.approx((own - other).sum(), abs=1e-3)
    words = result.words.set_index("word")
    assert words.loc["delve", "total"] == pytest.approx((own - other)[-9:-4].sum(), abs=1e-3)
    assert (list(words.index[words["focal"]]), words.loc["in", "texts"]) == (["delve"], 2)
    assert "say" not in words.index


def test_each_text_is_scored_once_and_then_stored(tmp_path, monkeypatch):
    spec, settings = tiny(tmp_path / "model"), Settings(tmp_path / "store")
    scored, score = [], batches.score
    monkeypatch.setattr(
        batches, "score", lambda n, t, *rest: score(n, scored.extend(t) or t, *rest)
    )
    pairs = among([*TEXTS, "x"])
    assert estimate_judging(pairs, spec, "likelihood", settings=settings)[spec].requests == 4
    for _ in range(2):
        result = judge_pairs(pairs, spec, "likelihood", settings=settings)
    assert (len(scored), len(result.ratings), list(result.failures["reason"])) == (
        4,
        3,
        ["empty"] * 3,
    )
    assert estimate_judging(pairs, spec, "likelihood", settings=settings)[spec].stored == 4


@pytest.mark.parametrize(
    ("architecture", "template", "labels", "pad"),
    [("llama", TEMPLATE, 1, "</s>"), ("llama", TEMPLATE, 1, None), ("bert", None, 2, "</s>")],
)
def test_rewards_are_those_of_one_text_at_a_time(tmp_path, architecture, template, labels, pad):
    spec = tiny(
        tmp_path / "m", architecture, template, num_labels=labels, max_position_embeddings=99
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path / "m", pad_token=pad)
    tokenizer.save_pretrained(tmp_path / "m")
    network = transformers.AutoModelForSequenceClassification.from_pretrained(tmp_path / "m")

    def reward(text):
        parts = [f"user: Q\nassistant: {text}\nassistant:"] if template else ["Q", text]
        logits = network(**tokenizer(*parts, return_tensors="pt")).logits[0].tolist()
        return logits[0] if labels == 1 else logits[1] - logits[0]

    pairs, settings = among([*TEXTS, "Too long. " * 10], "Q"), Settings(tmp_path / "store")
    result = judge_pairs(pairs, spec, "reward", settings=settings)
    expected = [(reward(a), reward(b)) for n, a in enumerate(TEXTS) for b in TEXTS[n + 1 :]]
    scores = result.ratings[["score_a", "score_b"]].to_numpy().tolist()
    assert scores == [pytest.approx(pair, abs=1e-4) for pair in expected]
    assert list(result.ratings["choice"]) == ["a" if a > b else "b" for a, b in expected]
    assert list(result.failures["reason"]) == ["too_long"] * 3
    assert estimate_judging(pairs, spec, "reward", settings=settings)[spec].stored == 4


@pytest.mark.filterwarnings("ignore:.*torch.jit.script")
@pytest.mark.parametrize("has_absolute_positions", [False, True])
def test_deberta_reads_as_far_as_its_positions_allow(tmp_path, has_absolute_positions):
    shape = {"max_position_embeddings": 32, "intermediate_size": 64, "pooler_hidden_size": 32}
    shape |= {"relative_attention": True, "position_buckets": 16, "pos_att_type": ["p2c", "c2p"]}
    shape["position_biased_input"] = has_absolute_positions
    spec = tiny(tmp_path / "m", "deberta-v2", None, num_labels=1, **shape)
    long, settings = "Quite long. " * 9, Settings(tmp_path / "store")
    # As release 0.2.0 left it.
    keys = reward_keys(locate(str(tmp_path / "m")), [Text("", long)], settings)
    Store(settings.store).put(dict.fromkeys(keys.values(), b"null"))
    result = judge_pairs(among([long, "Short"]), spec, "reward", settings=settings)
    if has_absolute_positions:
        assert list(result.failures["reason"]) == ["too_long"]
        return
    tokens = transformers.AutoTokenizer.from_pretrained(tmp_path / "m")(long, return_tensors="pt")
    network = transformers.AutoModelForSequenceClassification.from_pretrained(tmp_path / "m")
    assert result.ratings["score_a"][0] == pytest.approx(network(**tokens).logits.item(), abs=1e-4)


@pytest.mark.parametrize(
    ("model", "method", "base", "message"),
    [
        (None, "reward", None, "not a reward model"),
        ("openai:m", "likelihood", None, "which servers do not give"),
        (None, "choose", "hf:other", "--base goes with --method likelihood"),
    ],
)
def test_a_model_that_does_not_suit_the_method_is_explained(tmp_path, model, method, base, message):
    with pytest.raises(UserError, match=message):
        judge_pairs(among(TEXTS), model or tiny(tmp_path), method, base=base)
