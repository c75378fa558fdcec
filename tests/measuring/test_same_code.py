from trustbook.measuring.same_code import same_code, source_of

CELL = """
SCALE, START = 2, 0
def helper(x):
    return SCALE * x
def step(xs, start=START):
    return [helper(x) for x in xs[start:]]
"""


def defined(folder, name, source):
    (file := folder / f"{name}.py").write_text(source)
    exec(compile(source, file, "exec"), names := {})
    return names["step"]


def test_an_edit_to_what_a_comprehension_or_a_default_uses_is_an_edit(tmp_path):
    packaged = defined(tmp_path, "packaged", CELL)
    assert same_code(defined(tmp_path, "copy", CELL), packaged)
    for number, edit in enumerate([("SCALE * x", "SCALE + x"), ("2, 0", "3, 0"), ("2, 0", "2, 1")]):
        assert not same_code(defined(tmp_path, f"edit{number}", CELL.replace(*edit)), packaged)


def test_a_saved_source_runs_by_itself(tmp_path):
    source = source_of(defined(tmp_path, "cell", CELL.replace("2, 0", "2, 1")))
    assert defined(tmp_path, "saved", source)([1, 5]) == [10]


def test_an_inner_functions_annotations_are_no_edit(tmp_path):
    plain = "def step(xs):\n    def inner(x):\n        return x\n    return inner(xs)\n"
    typed = "from pathlib import Path\n" + plain.replace("inner(x)", "inner(x: Path)")
    assert same_code(defined(tmp_path, "plain", plain), defined(tmp_path, "typed", typed))
