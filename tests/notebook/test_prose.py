import html
import re

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from trustbook.notebook.exercises import exercise, first_slip
from trustbook.notebook.prose import direction, gap, plain, say


@given(st.text("ab <>&*_`[]()|\\$!#\n"))
def test_a_readers_text_stays_text(text):
    rendered = re.sub("</?span>", "", MarkdownIt().renderInline(plain(text)))
    assert "<" not in rendered
    assert html.unescape(rendered) == " ".join(text.split())


def test_wording_follows_the_interval():
    words = ("up", "down", "unclear")
    samples = ([5, 6, 7], [-5, -6, -7], [9, -1, 4], [5], [5, np.nan])
    assert [direction(x, *words) for x in samples] == ["up", "down", *["unclear"] * 3]
    assert gap([5, 6, 7]) == "+6.0 points (95% interval +3.5 to +8.5)"
    assert gap([-1, -2, -3], digits=0) == "−2.0 points (95% interval −4.5 to +0.5)"
    assert gap([-2.494 - 1, -2.494, -2.494 + 1]).endswith("−4.98 to −0.01)")
    assert gap([-5]) == "−5.0 points (one value gives no interval)"


def test_a_check_explains_whatever_an_answer_does():
    check = exercise(lambda answer: first_slip(answer(), 2, {"Doubled?": 4}, "Think again."))
    messages = [check(lambda x=x: x).message for x in (2, 4, 5, [2, 2], None)]
    assert messages[:3] == ["", "Doubled?", "Think again."]
    assert "shape" in messages[3] and "return statement" in messages[4]
    assert "ZeroDivisionError" in check(lambda: 1 / 0).message


def test_a_missing_number_gives_way_to_the_reason(monkeypatch):
    monkeypatch.setattr("trustbook.notebook.prose.display", (shown := []).append)
    say(f"It starts at 3.5%. It ends at {np.nan:.0f}%.\n\nWe ate {plain('nan')} and inferred.")
    say(f"| Arm | Score |\n|:--|:--|\n| ours | {-np.inf}% |")
    first, second = html.unescape(shown[0].data).split("\n\n")
    assert first.startswith("It starts at 3.5%. *Part of this") and "ends" not in first
    assert second == "We ate nan and inferred."
    assert shown[1].data.endswith("| ours | no number |")
