import pytest

from trustbook.measuring.fingerprint import Code
from trustbook.measuring.syntax import essence

CODE = "def f(x):\n    return x + 1\n"


def test_prose_and_layout_are_ignored():
    assert essence(CODE) == essence('"""A."""\ndef f(x: int) -> int:\n  "B."\n  return (x+1)  # c')


@pytest.mark.parametrize("ending", ["x + 2", "x - 1", "x + 1.0", "x + True", "x + '1'"])
def test_any_change_of_meaning_counts(ending):
    assert essence(CODE) != essence(CODE.replace("x + 1", ending))


def test_the_text_does_not_depend_on_the_python_version():
    assert essence("y = f'{x:.{n}f}' or None") == (
        "Module(body=[Assign(targets=[Name(id=y,ctx=Store())],value=BoolOp(op=Or(),values=[f("
        "FormattedValue(value=Name(id=x,ctx=Load()),conversion=-1,format_spec=f('.',"
        "FormattedValue(value=Name(id=n,ctx=Load()),conversion=-1),'f'))),None]))])"
    )


def test_a_cell_with_a_magic_stands_as_it_is():
    assert essence("%time x = 1") != essence("%time x = 2")


FILES = {
    "paper.py": """
from math import log
import book.whole as whole
from book.shared import helper
from book.shared.helper import scale as scaled

SIZE, UNUSED = 3, 4
TABLE = {}
TABLE["entry"] = 5

class Prepared: ...

class Inputs(Prepared):
    def used(self): return self.indirectly()
    def indirectly(self): return 6
    def unused(self): return 7
    def __len__(self): return 8

class Network:
    def forward(self): return 9

class Config:
    rate: float = 10
    @property
    def derived(self): return 11
    def _validate(self): return 12

def experiment(inputs):
    from book.late import late
    if not inputs:
        raise ValueError(f"no inputs {explain()}")
    found = [helper.shift(x) for x in range(SIZE)], inputs.config.derived
    return found, log(scaled(late)), Inputs().used(), Network(), vars(whole), TABLE

def explain(): return 13
def other(): return 14
""",
    "shared/__init__.py": "",
    "shared/helper.py": """
from book.deep import STEP
import book.noisy
from book.noisy import unused
def shift(x): return x + STEP
def scale(x): return 15 * x
def spare(): return 16
""",
    "deep.py": "STEP = 17",
    "late.py": "late = 18",
    "whole.py": "anything = 19",
    "noisy.py": "import random\nrandom.seed(20)\nunused = 21",
    "unrelated.py": "print(22)",
}


@pytest.fixture
def fingerprint_after(tmp_path):
    def fingerprint(*edits, **more):
        assert all(old in "".join(FILES.values()) for old in edits[::2])
        for name, text in (FILES | more).items():
            for old, new in zip(edits[::2], edits[1::2], strict=True):
                text = text.replace(old, new)
            (file := tmp_path / "book" / name).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
        (tmp_path / "book" / "__init__.py").touch()
        code = Code(tmp_path / "book")
        return code.fingerprint("book.paper.experiment", parameters="book.paper.Config")

    return fingerprint


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("= 3", "= 0"),
        ("= 5", "= 0"),
        ("return 6", "return 0"),
        ("return 8", "return 0"),
        ("return 9", "return 0"),
        ("return 11", "return 0"),
        ("15 * x", "x"),
        ("= 17", "= 0"),
        ("= 18", "= 0"),
        ("= 19", "= 0"),
        ("seed(20)", "seed(0)"),
        ("from math", "from numpy"),
        ("scale as scaled", "shift as scaled"),
        ("ValueError", "StopIteration"),
    ],
)
def test_whatever_an_experiment_can_reach_counts(fingerprint_after, old, new):
    assert fingerprint_after(old, new).digest != fingerprint_after().digest


@pytest.mark.parametrize(
    "old",
    [
        "return 7",
        "= 10",
        "return 12",
        "return 13",
        "return 14",
        "return 16",
        "= 21",
        "(22",
        "{explain",
    ],
)
def test_what_it_cannot_reach_does_not(fingerprint_after, old):
    assert fingerprint_after(old, f"{old}0").digest == fingerprint_after().digest


def test_moving_a_definition_changes_nothing(fingerprint_after):
    moved = fingerprint_after("book.deep", "book.deeper", **{"deeper.py": "STEP = 17"})
    assert moved.digest == fingerprint_after().digest


def test_it_says_which_parameters_the_code_can_read(fingerprint_after):
    assert "rate" not in fingerprint_after().words
    assert "rate" in fingerprint_after("return 11", "return self.rate").words
    assert "rate" in fingerprint_after("return 6", "return getattr(self.config, 'rate')").words
