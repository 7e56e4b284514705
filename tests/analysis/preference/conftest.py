import pandas as pd
import pytest

LLMFAO = {
    "id": "item",
    "prompt": "item_set",
    "worker": "participant",
    "left": "system_a",
    "right": "system_b",
}


@pytest.fixture(scope="session")
def llmfao(reference):
    """The crowd's votes and GPT-4's, in our columns."""
    names = ["crowd-comparisons.csv", "gpt4-crowd-comparisons.csv"]
    tables = [pd.read_csv(reference / "llmfao" / name).rename(columns=LLMFAO) for name in names]
    return [
        t.filter(LLMFAO.values()).assign(choice=t["winner"].replace({"left": "a", "right": "b"}))
        for t in tables
    ]


@pytest.fixture(scope="session")
def turn():
    """Exchange a and b in the marked rows of a table of votes."""

    def turned(votes, rows):
        other = votes.rename(columns={"system_a": "system_b", "system_b": "system_a"})
        other["choice"] = votes["choice"].replace({"a": "b", "b": "a"})
        return pd.concat([votes[~rows], other[rows]]).sort_index()

    return turned
