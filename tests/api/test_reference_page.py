import doctest
import inspect
import re
from operator import attrgetter

import pytest

from trustbook import api, locations

PAGE = (locations.checkout() / "book" / "api.md").read_text(encoding="utf-8")
SETUP, *SECTIONS = PAGE.split("\n## ")
SIGNATURES = re.findall(r"`([\w.]+)\(([\w, ]*)\)`", PAGE)


@pytest.mark.parametrize("section", SECTIONS, ids=lambda text: text.partition("\n")[0])
@pytest.mark.slow
def test_each_sections_examples_print_what_the_page_says(section, monkeypatch):
    # doctest leaves a builtin `_`, and IPython would then stop setting its own in later tests.
    monkeypatch.setattr("builtins._", None, raising=False)
    blocks = re.findall(r"```pycon\n(.*?)```", SETUP + section, re.DOTALL)
    assert len(blocks) > 1
    examples = doctest.DocTestParser().get_doctest("\n".join(blocks), {}, "api.md", None, 0)
    assert doctest.DocTestRunner(verbose=False).run(examples).failed == 0


def test_every_public_name_has_an_example():
    used = set(re.findall(r"\bapi\.(\w+)", PAGE))
    assert used | {"TrustbookError", "UsageError"} == set(api.__all__)


def test_documented_arguments_are_the_real_ones_in_order():
    public = [(name, own) for name, own in SIGNATURES if name.split(".")[0] in api.__all__]
    assert len(public) > len(api.__all__)
    for name, written in public:
        real = [own for own in inspect.signature(attrgetter(name)(api)).parameters if own != "self"]
        documented = re.findall(r"\w+", written)
        assert documented == real[: len(documented)], name
