"""Numbers as people write them, with either decimal mark and any separator of thousands."""

import math
import re
from collections.abc import Callable, Iterable

from trustbook.data.formats.reading import excerpt
from trustbook.data.formats.rows import Numeral

OTHER_MARK = {".": ",", ",": "."}
_SPACES = " \u00a0\u2009\u202f'’"
_AS_ASCII = str.maketrans("−－＋．", "--+.")
# Most cells are like this: with a point that cannot part thousands, or with no mark.
_PLAIN = re.compile(r"-?(?:[0-9]+|(?P<point>[0-9]+\.(?![0-9]{3}$)[0-9]+))")
_FORMS = {
    mark: re.compile(
        rf"[-+]?(?:(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?"
        rf"|[1-9]\d{{0,2}}(?:(?:[{other}]\d{{3}})+|(?:[{_SPACES}]\d{{3}})+)(?:[{mark}]\d*)?)"
    )
    for mark, other in OTHER_MARK.items()
}
_AS_PYTHON = {mark: str.maketrans(mark, ".", other + _SPACES) for mark, other in OTHER_MARK.items()}


class AmbiguousNumber(ValueError):
    def __init__(self, text: str) -> None:
        super().__init__(f"the {text[-4]!r} of {excerpt(text)} could mark decimals or thousands")
        self.text = text


def value_of(text: str, mark: str) -> float:
    """With `mark` as the decimal mark. It is NaN unless the text is a finite number."""
    if isinstance(text, Numeral) or (mark == "." and _PLAIN.fullmatch(text)):
        value = float(text)
    elif _FORMS[mark].fullmatch(text := text.translate(_AS_ASCII)):
        value = float(text.translate(_AS_PYTHON[mark]))
    else:
        value = math.nan
    return value if math.isfinite(value) else math.nan


def marks_of(text: str) -> str:
    """The decimal marks with which it is a number."""
    if plain := _PLAIN.fullmatch(text):
        return "." if plain["point"] else ".,"
    text = text.translate(_AS_ASCII)
    return "".join(mark for mark, form in _FORMS.items() if form.fullmatch(text))


def decimal_mark(column: Iterable[str], may_part_thousands: Callable[[str], bool]) -> str:
    """The one that most cells show. Cells such as 1,234 show none, and may be refused."""
    shown: dict[str, list[str]] = {".": [], ",": [], ".,": [], "": []}
    for text in column:
        if ("." in text or "," in text) and not isinstance(text, Numeral):
            shown[marks_of(text)].append(text)
    mark, either = max(OTHER_MARK, key=lambda own: len(shown[own])), shown[".,"]
    if shown[mark]:
        other = OTHER_MARK[mark]
        is_grouped = any(other in text for text in shown[mark])
        doubtful = [] if is_grouped else [text for text in either if other in text]
    else:
        suspects = set(filter(may_part_thousands, {text[-4] for text in either}))
        doubtful = [text for text in either if text[-4] in suspects]
        mark = either[0][-4] if either else mark
    if doubtful:
        raise AmbiguousNumber(doubtful[0])
    return mark
