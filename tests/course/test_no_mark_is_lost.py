"""Whatever a student typed earns its marks, reaches the marker, or holds the grade."""

import json
import sys
from types import SimpleNamespace

import pytest

from trustbook.course.environment import Interpreter
from trustbook.course.execution import Limits
from trustbook.course.scoring import score
from trustbook.course.submission import read_submission

pytestmark = pytest.mark.slow
COLAB = Interpreter(sys.executable, "3.13.1", "2.1.3", "")
BLANK, WORDS = "YOUR ANSWER HERE", "The interval lies wholly above the threshold here."
SLIP = ("decode", "position = t", "position = len(cache)")


@pytest.fixture
def own(assignments, work):
    return work(assignments["a1"], "7")


@pytest.fixture
def scored(assignments, in_this_process):
    def of(own, interpreter=COLAB):
        submission = read_submission(bytes(own), assignments["a1"])
        return score(assignments["a1"], submission, "7", Limits(10, 3000, interpreter=interpreter))

    return of


def moved_out(own, kind, offset):
    solved = own.cell("decode").source.partition("\n")[2]
    stub = "def decode(queries, keys, values, window, base):\n    raise NotImplementedError()"
    return own.write("decode", stub).beside("decode", solved, kind, offset)


def import_in(cell):
    def change(own):
        own.cell(cell).source += "\nfrom numpy import sqrt as root_of"
        return own.edit("decode", "np.sqrt", "root_of")

    return change


def helper_named(name):
    def change(own):
        return own.edit("decode", "np.sqrt", name).add(f"{name} = np.sqrt")

    return change


def repaired_in_place(own):
    solved = own.cell("decode").source.partition("\n")[2]
    own.write("with-bug", solved.replace("def decode", "def decode_with_bug"))
    return own.write("decode", "decode = decode_with_bug")


@pytest.mark.parametrize(
    "change",
    [
        import_in("chance-by-hand"),
        import_in("tools"),
        helper_named("draw"),
        helper_named("_regression"),
        repaired_in_place,
        lambda own: own.add("min, abs, len = 1, 2, 3"),
        lambda own: own.add("GAMMAS = [1000]"),
        lambda own: own.add("import absent_here"),
    ],
)
def test_working_code_earns_its_marks_and_is_not_held(own, scored, change):
    found = scored(change(own))
    assert (sum(found.marks.values()), found.why_held) == (28, [])


def test_an_untouched_cell_does_not_replace_the_answer_above_it(own, scored, assignments, work):
    solved = own.cell("decode").source.partition("\n")[2]
    own.cell("decode").source = work(assignments["a1"], "7", solved=False).cell("decode").source
    assert sum(scored(own.beside("decode", solved, "code", 0)).marks.values()) == 28


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda own: own.edit("decode", "def decode", "import absent_here\ndef decode"), "No module named"),  # noqa: E501
        (lambda own: own.edit("decode", "np.sqrt", "np.absent_here"), "AttributeError"),
        (lambda own: own.edit("decode", "np.sqrt", "from_a_deleted_cell"), "NameError"),
        (lambda own: own.edit("decode", "range(length):", "range(length)"), "SyntaxError"),
        (lambda own: own.edit(*SLIP).write("decode-by-hand", "pass"), "for decode-by-hand"),
        (lambda own: own.edit(*SLIP).add("expect = lambda *_, **__: 0"), "putting it back"),
        (lambda own: own.edit("settings", "0.65, 0.9", "0.2, 0.3"), "for predicted"),
        (lambda own: own.add("def decode(*_): return 0"), "more than once"),
        (lambda own: moved_out(own, "markdown", 1), "in a text cell"),
        (lambda own: own.edit("decode", "    length,", "    raise NotImplementedError()\n    length,"), "still raises"),  # noqa: E501
    ],
)  # fmt: skip
def test_what_cost_marks_holds_the_grade(own, scored, change, reason):
    found = scored(change(own))
    assert sum(found.marks.values()) < 28 and reason in " ".join(found.why_held)


def test_a_wrong_answer_is_not_held_unless_the_python_may_be_to_blame(own, scored):
    assert scored(own.edit(*SLIP).add("print(SETTINGS)")).why_held == []
    own.edit("decode", "np.sqrt(width)", "np.sqrt(width, newer=True)")
    assert scored(own).why_held == []
    assert "TypeError" in scored(own, Interpreter("", "3.11.7", "2.4.0", "")).why_held[0]


def test_a_hidden_test_cannot_be_quoted_through_an_error(own, scored):
    leak = "    if len(keys) > 4:\n        raise type('secret', (ImportError,), {})('secret')\n"
    found = scored(own.edit("decode", "    length,", f"{leak}    length,"))
    assert found.why_held and "secret" not in str(found)


def test_the_blank_handout_is_held(assignments, work, scored):
    assert "No test passed" in scored(work(assignments["a1"], "7", solved=False)).why_held[0]


PLACES = {
    "under a heading": lambda own: own.beside("a1-result", f"### Mine\n{WORDS}"),
    "after code": lambda own: own.beside("a1-result", WORDS).beside("a1-result", "x = 1", "code"),
    "above its cell": lambda own: own.beside("a1-result", WORDS, offset=0),
    "in a raw cell": lambda own: own.beside("a1-result", WORDS, "raw"),
    "as a comment": lambda own: own.beside("a1-result", f"# {WORDS}", "code"),
    "as bare words": lambda own: own.beside("a1-result", WORDS, "code"),
}


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("first", [BLANK, "First half."])
def test_an_answer_or_its_second_half_is_found(own, scored, place, first):
    found = scored(PLACES[place](own.write("a1-result", first)))
    assert WORDS in found.answers["a1-result"] and WORDS not in found.answers["a1-limits"]
    assert (first in found.answers["a1-result"]) == (first != BLANK)


def in_the_question(own):
    own.notebook.cells[own.notebook.cells.index(own.cell("a1-result")) - 1].source += f"\n{WORDS}"


@pytest.mark.parametrize(
    "change",
    [
        in_the_question,
        lambda own: own.beside("tools", WORDS),
        lambda own: own.beside("final-check", WORDS),
        lambda own: own.beside("a1-report", f"x = 1  # {WORDS}", "code"),
        lambda own: own.beside("a1-result", f"print('''{WORDS}''')", "code"),
        lambda own: own.write("a1-limits", f"For 1.7: {WORDS}"),
    ],
)
def test_a_blank_answer_is_held_if_it_may_be_elsewhere(own, scored, change):
    change(own.write("a1-result", BLANK))
    found = scored(own)
    assert "Answer 1.7 is blank" in found.why_held[0]
    assert WORDS in " ".join([*found.elsewhere, *found.answers.values()])


def test_a_question_that_was_skipped_is_not_held(own, scored):
    found = scored(own.write("a1-result", BLANK))
    assert (found.answers["a1-result"], found.elsewhere, found.why_held) == ("", [], [])


def test_an_answer_that_is_a_picture_is_held(own, scored):
    assert "picture" in scored(own.write("a1-result", "![](attachment:a.png)")).why_held[0]


def test_the_marker_sees_words_typed_elsewhere(course):
    course.hand_in("bo.ipynb", course.new("bo").beside("tools", WORDS))
    course.grade()
    assert WORDS in (course.out / "marking.html").read_text(encoding="utf-8")


@pytest.fixture(params=["Colab", "Jupyter"])
def last_check(request, monkeypatch, tmp_path, capsys):
    def run(own):
        monkeypatch.chdir(tmp_path)
        if request.param == "Colab":
            reply = {"ipynb": json.loads(bytes(own))}
            message = SimpleNamespace(blocking_request=lambda *_, **__: reply)
            monkeypatch.setitem(sys.modules, "google.colab", SimpleNamespace(_message=message))
        else:
            (tmp_path / "mine.ipynb").write_bytes(bytes(own))
        exec(own.cell("final-check").source, {"before_submitting": lambda *_: None})
        return capsys.readouterr().out

    return run


def test_the_last_check_reads_what_the_grader_reads(own, scored, last_check):
    PLACES["after code"](own.write("a1-result", "First half.").write("a1-limits", BLANK))
    said = last_check(own)
    assert len(scored(own).answers["a1-result"].split()) == 10
    assert "Answer 1.7: 10 words" in said and "Answer 1.8: NOT FOUND" in said
    assert "EDITED" not in said and "MISSING" not in said


def test_the_last_check_names_an_edited_test_and_a_missing_cell(own, last_check):
    own.write("decode-by-hand", "pass").notebook.cells.remove(own.cell("leave-one-out"))
    said = last_check(own)
    assert "EDITED: the cell that starts “# 1.4 agrees" in said
    assert "MISSING: the cell that starts “# 1.3 Your function" in said


def test_a_handout_whose_last_cell_has_no_such_check_is_graded_alike(own, scored):
    before = scored(own)
    own.cell("final-check").source = own.cell("final-check").source.partition("\n\n")[0]
    assert scored(own) == before and not before.notes and not before.troubles
