import pandas as pd
import pytest

from delvelab.study.criteria import KINDS
from delvelab.study.scale import Scale, choice_of, for_texts
from delvelab.study.settings import Exclusions, StudySettings


@pytest.mark.parametrize(
    ("points", "names"),
    [
        (2, "left right"),
        (3, "left tie right"),
        (4, "left2 left right right2"),
        (7, "left3 left2 left tie right right2 right3"),
    ],
)
def test_each_option_has_its_own_name_label_and_key(points, names):
    scale = Scale.of(StudySettings(points=points))
    assert [option.name for option in scale.options] == names.split()
    assert len({o.label for o in scale.options}) == len({o.key for o in scale.options}) == points


def test_a_side_becomes_the_text_that_was_on_it():
    assert [for_texts(-2, "a"), for_texts(2, "b"), for_texts(-1, "b")] == [-2, -2, 1]
    assert [choice_of(value) for value in (-3, 0, 1)] == ["a", "tie", "b"]


def test_any_strength_passes_a_check_and_a_tie_passes_none():
    passes = KINDS["compare"].passes
    assert passes(3, "ba", "left") and passes(1, "ab", "b") and not passes(1, "ab", "left")
    assert not any(passes(0, "ab", correct) for correct in ("a", "b", "left", "right"))


def test_the_minimum_reading_time_can_be_capped():
    rules = Exclusions(max_minimum_s=5)
    assert rules.minimum_ms(pd.Series([100.0, 9000.0])).tolist() == [681.25, 5000]
    assert rules.minimum_ms(9000.0) == 5000
