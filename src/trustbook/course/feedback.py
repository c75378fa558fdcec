"""Each student's feedback, named and written so that their platform can show it."""

import io
import re
import textwrap
import warnings
import zipfile
from collections.abc import Callable, Mapping, Sequence

import nbformat
from nbformat import v4

from trustbook.course.assignment import Assignment
from trustbook.course.grades import READY, Grade
from trustbook.course.pages import render

_COLUMNS, _LINES_ON_A_PAGE = 88, 60


def feedback_archive(assignment: Assignment, grades: Sequence[Grade]) -> bytes:
    """Only for finished grades."""
    finished = [own for own in grades if own.state == READY and own.student and own.upload]
    return _zipped(dict(_feedback(assignment, grade) for grade in finished))


def must_be_sent_by_hand(grade: Grade) -> bool:
    """Canvas shows feedback under the name of a submitted file, whatever it holds."""
    canvas = grade.upload.canvas if grade.upload else None
    return canvas is not None and not (canvas["file"] and _suffix(grade) in _FORMATS)


def _feedback(assignment: Assignment, grade: Grade) -> tuple[str, bytes]:
    assert grade.student and grade.upload
    upload = grade.upload
    if upload.canvas and not must_be_sent_by_hand(grade):
        return upload.path.name, _FORMATS[_suffix(grade)](assignment, grade)
    if upload.moodle:
        return f"{upload.moodle['start']}feedback.html", _page(assignment, grade)
    name = re.sub(r'[<>:"/\\|?*\x00-\x1f]', "-", grade.student.label)
    return f"{name} feedback.html", _page(assignment, grade)


def _suffix(grade: Grade) -> str:
    assert grade.upload
    suffix = grade.upload.path.suffix.lower()
    return ".ipynb" if grade.upload.submission and suffix not in _FORMATS else suffix


def _page(assignment: Assignment, grade: Grade) -> bytes:
    return render("feedback.html", assignment=assignment, grade=grade).encode(errors="replace")


def _lines(assignment: Assignment, grade: Grade) -> list[str]:
    text = render("feedback.txt", assignment=assignment, grade=grade)
    return [
        wrapped
        for line in text.encode(errors="replace").decode().splitlines()
        for wrapped in textwrap.wrap(line, _COLUMNS, subsequent_indent=_indent(line)) or [""]
    ]


def _indent(line: str) -> str:
    return " " * min(len(line) - len(line.lstrip()), _COLUMNS // 2)


def _text(assignment: Assignment, grade: Grade, start: str = "") -> bytes:
    return "".join(f"{start}{line}\n" for line in _lines(assignment, grade)).encode()


def _notebook(assignment: Assignment, grade: Grade) -> bytes:
    """An indented block, in which nothing is taken for Markdown, HTML or mathematics."""
    block = _text(assignment, grade, start="    ").decode()
    cell = v4.new_markdown_cell(f"# Feedback\n\n{block}", id="feedback")
    return nbformat.writes(v4.new_notebook(cells=[cell])).encode()


def _pdf(assignment: Assignment, grade: Grade) -> bytes:
    from matplotlib.backends.backend_pdf import PdfPages
    from matplotlib.figure import Figure

    lines, content = _lines(assignment, grade), io.BytesIO()
    with PdfPages(content, metadata={"CreationDate": None}) as pdf, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        for first in range(0, len(lines), _LINES_ON_A_PAGE):
            page, text = Figure((8.27, 11.69)), "\n".join(lines[first : first + _LINES_ON_A_PAGE])
            page.text(0.09, 0.94, text, va="top", family="monospace", size=9, parse_math=False)
            pdf.savefig(page)
    return content.getvalue()


def _zipped(files: Mapping[str, bytes]) -> bytes:
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, own in files.items():
            member = zipfile.ZipInfo(name)  # undated, so that equal feedback is an equal file
            member.external_attr = 0o100644 << 16
            archive.writestr(member, own, zipfile.ZIP_DEFLATED)
    return content.getvalue()


_FORMATS: dict[str, Callable[[Assignment, Grade], bytes]] = {
    ".ipynb": _notebook,
    ".html": _page,
    ".htm": _page,
    ".pdf": _pdf,
    ".txt": _text,
    ".md": lambda assignment, grade: _text(assignment, grade, start="    "),
    ".py": lambda assignment, grade: _text(assignment, grade, start="# "),
    ".zip": lambda assignment, grade: _zipped({"feedback.html": _page(assignment, grade)}),
}
