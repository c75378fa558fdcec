import pytest

from trustbook.measuring.fingerprint import essence, fingerprint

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


def test_imports_are_followed_and_other_modules_are_not(tmp_path):
    root = tmp_path / "book"
    (root / "shared").mkdir(parents=True)
    (root / "paper.py").write_text("import numpy\nfrom book.shared import helper")
    (root / "shared" / "helper.py").write_text("from book.deep import x")
    (root / "deep.py").write_text("x = 1")
    before = fingerprint(["book.paper"], root=root)
    (root / "unrelated.py").write_text("x = 3")
    assert fingerprint(["book.paper"], ["# only a comment"], root) == before
    assert fingerprint(["book.paper"], ["y = 1"], root) != before
    (root / "deep.py").write_text("x = 2")
    assert fingerprint(["book.paper"], root=root) != before


def test_a_cell_with_a_magic_is_hashed_as_it_stands():
    assert fingerprint([], ["%time x = 1"]) != fingerprint([], ["%time x = 2"])
