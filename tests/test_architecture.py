import ast
import re

import pytest

from trustbook.locations import PACKAGE
from trustbook.measuring.fingerprint import Code
from trustbook.papers import chapters

LAYERS = [
    {"cli", "__main__"},
    {"sweeps", "api", "course"},
    {"running", "site"},
    {"papers"},
    {"notebook"},
    {"plotting", "evidence"},
    {"measuring"},
    {"models"},
    {"data"},
    {"errors", "files", "garbage", "locations", "__init__"},
]
DEPTH = {name: depth for depth, layer in enumerate(LAYERS) for name in layer}


def test_imports_point_down_and_no_paper_imports_another():
    offences = []
    for path in PACKAGE.rglob("*.py"):
        home = path.relative_to(PACKAGE).with_suffix("").parts
        imports = re.findall(
            r"^\s*(?:from|import) trustbook\.([\w.]+)", path.read_text("utf-8"), re.M
        )
        for target in (name.split(".") for name in imports):
            upwards = DEPTH[target[0]] < DEPTH[home[0]]
            across = home[0] == target[0] == "papers" and list(home[:2]) != target[:2]
            if upwards or across:
                offences.append(f"{'.'.join(home)} imports {'.'.join(target)}")
    assert offences == []


def test_text_files_name_their_encoding_since_windows_would_not_choose_utf8():
    offences = []
    for path in PACKAGE.rglob("*.py"):
        for call in ast.walk(ast.parse(path.read_bytes())):
            name = ast.unparse(call.func) if isinstance(call, ast.Call) else ""
            textual = name == "open" or name.endswith(("read_text", "write_text", "TextIOWrapper"))
            if textual and not re.search("utf-8|latin-1|encoding=", ast.unparse(call)):
                offences.append(f"{path.name}:{call.lineno}")
    assert offences == []


@pytest.mark.parametrize("chapter", chapters(), ids=lambda chapter: chapter.name)
def test_nothing_that_measures_imports_what_judges_or_shows(chapter):
    starts = [f"{chapter.package}.{own}" for own in ("experiments", "inputs", "own_data")]
    imported = set(Code().imported_by([*starts, "trustbook.measuring.measurer"]))
    assert f"{chapter.package}.method" in imported
    judging = re.compile(r"\.(evidence|plotting|notebook|claims|figures|exercises)\b")
    assert set(filter(judging.search, imported)) == set()
