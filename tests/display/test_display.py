import pytest

from delvelab.display.canvas import labels
from delvelab.display.direction import convert, isolated, isolated_html
from delvelab.display.tables import plain_table


def test_long_labels_keep_both_ends():
    long = "the same long beginning of a name that only differs at the "
    named = labels([f"{long}end", f"{long}close"], "condition")
    assert [text.split()[-1] for text in named.texts] == ["end", "close"]
    assert not named.key


def test_a_label_that_becomes_a_number_is_explained():
    names = ["رسمي", "\U0010fffd", f"{'x' * 40}1{'y' * 40}", f"{'x' * 40}2{'y' * 40}"]
    named = labels(names, "condition")
    assert named.texts == [isolated("رسمي"), "condition 2", "condition 3", "condition 4"]
    assert named.key == dict(zip(named.texts[1:], names[1:], strict=True))


def test_columns_line_up_in_any_script():
    table = plain_table(["name", "n"], [["漢字漢", "−1.5"], ["a\nb", "20"]])
    assert table.splitlines() == ["name       n", "漢字漢  -1.5", "a b       20"]


@pytest.mark.parametrize(
    "text",
    [
        "in [نص رسمي] (78.0%), but",
        "[رسمي] - [عامي]",
        "[رسمي], [عامي] and [קצר].",
        "[نموذج2] - [نموذج 10]: 0.5",
        "[نموذج 3.5 الكبير] 0.52 and [نموذج-7B] 12%",
        "condition[رسمي]:arm[عامي]",
        "[צה\"ל]'s score",
        "[\u200fرسمي] (5%)",
        "asked “[מה עדיף, א או ב?]” of 30",
        "plain − text",
    ],
)
def test_a_right_to_left_name_is_found_whole_and_alone(text):
    plain = text.replace("[", "").replace("]", "")
    assert convert(plain, "[{}]".format) == text
    marked = text.replace("[", "\u2067").replace("]", "\u2069")
    assert isolated(plain) == isolated(marked) == marked


def test_isolating_a_page_changes_only_its_text():
    page = '<p title="א">&lt;b&gt;א&#34;ב &amp; 1</p><bdi>א, ב</bdi>'
    assert isolated_html(page) == page.replace("א&#34;ב", "<bdi>א&#34;ב</bdi>")


def test_names_are_isolated_in_the_terminal_and_in_figures():
    table = plain_table(["name", "n"], [["א - ב", "1"], ["abcdef", "2"]])
    assert table.splitlines()[1:] == ["\u2067א\u2069 - \u2067ב\u2069   1", "abcdef  2"]
    assert labels(["1. אב"], "system").texts == ["1. \u2067אב\u2069"]
