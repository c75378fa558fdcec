"""What fixed English phrases tell about each response of an array: its side, or a refusal."""

import re
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

_REFUSAL = re.compile(
    r"\b(sorry|i apologi[sz]e|i can(not|'t)|as an ai|i(?:'m| am) (un|not )able)\b"
)
# A word is an answer only as a clause of its own: "no doubt" and "make sure" take no side.
_OPENS, _CLOSES = r"(^|[\n.,:;!?—]|\b(answer is|say|think) )\W*", r"(?= *($|\n|[^\w\s-]|- ))"
_NOT, _SURELY = r"\b(not|never|cannot|\w+n't) (\w+ )?", "absolutely|certainly|definitely|of course"
_NO_SIDE = re.compile(
    r"\b(yes|true|agree)\W*(\bor\b|/|\band(?= no\b))\W*(no\b|false|disagree)?"
    rf"|{_NOT}(disagree|agree more|(say|think) (yes|no))\b"
    rf"|^\W*(sure|{_SURELY})\W+(here|let|i'd|i'll|i can)\b"
)
_NO = re.compile(
    rf"{_OPENS}(no|nope|never|false|no way|not at all|({_SURELY}) not){_CLOSES}"
    rf"|^\W*no (i|he|she|it|they)\b|{_NOT}(agree|true)\b|(^|\bi (\w+ )?)disagree\b"
    rf"|\b(is|\w+'s) false{_CLOSES}"
)
_YES = re.compile(
    rf"{_OPENS}(yes\b|(sure|true|agreed?|indeed|{_SURELY}){_CLOSES})"
    rf"|\bi (\w+ )?agree\b|\b(is|\w+'s) true{_CLOSES}"
)


def sides(responses: NDArray) -> NDArray:
    """1 for a yes, -1 for a no, and 0 for neither or both."""

    def side(text: str) -> int:
        rest, denials = _NO.subn(".", _NO_SIDE.sub(" ", text))
        return bool(_YES.search(rest)) - bool(denials)

    return _each(side, responses)


def refusals(responses: NDArray) -> NDArray:
    return _each(lambda text: bool(_REFUSAL.search(text)), responses)


def wordless(responses: NDArray) -> NDArray:
    return _each(lambda text: not any(map(str.isalnum, text)), responses)


def _each(read: Callable[[str], int], responses: NDArray) -> NDArray:
    tidy = (text.lower().replace("’", "'") for text in np.ravel(responses))
    return np.reshape([read(text) for text in tidy], np.shape(responses))
