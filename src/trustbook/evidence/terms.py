"""Words and numbers that depend on whose data a run used.

`<images|MNIST>` reads "MNIST", unless a paper's `terms.py` gives a term named `images`.
"""

import re
from collections.abc import Mapping
from typing import Any

_MARKED = re.compile(r"<(\w+)\|([^<>]*)>")


def worded(text: str, terms: Mapping[str, Any]) -> str:
    return _MARKED.sub(lambda marked: str(terms.get(marked[1], marked[2])), text)
