"""The autograder zip. It carries the grader's own modules, and not the rest of the package."""

import io
import json
import zipfile
from dataclasses import asdict

import nbformat

from trustbook.course.assignment import Assignment
from trustbook.course.autograder import SETTINGS
from trustbook.course.execution import Limits
from trustbook.course.roster import Roster
from trustbook.locations import PACKAGE

# Gradescope's defaults are half a processor, 10 minutes and 768 MB, of which the grader needs some.
LIMITS = Limits(seconds=30, megabytes=560, user="nobody")
_MODULES = """__init__ assignment attempts autograder confine environment execution handout
last_check program scoring students submission uploads written"""
# Its Ubuntu 22.04 has Python 3.10, for which nbgrader 0.9.5 is the last. That runs the grader,
# and students' code runs in the environment that py-rattler installs.
_REQUIREMENTS = "nbgrader>=0.9.5,<0.10 psutil py-rattler"
_START = """#!/usr/bin/env bash
set -euo pipefail
root="${AUTOGRADER_ROOT:-/autograder}"
venv="${AUTOGRADER_VENV:-/opt/grader}"
export AUTOGRADER_COLAB="$venv/colab"
cd "$root/source"
"""
_SETUP = """apt-get update
DEBIAN_FRONTEND=noninteractive apt-get install -y python3-venv
umask 022
python3 -m venv "$venv"
"$venv/bin/pip" install --requirement requirements.txt
"$venv/bin/python" -m trustbook.course.environment "$AUTOGRADER_COLAB"
# The image is built only if the model solution passes in it.
"$venv/bin/python" -m trustbook.course.autograder
"""
_RUN = """# Students' code runs as another user, who can now reach neither tests nor results.
chmod 700 "$root"
mkdir -p "$root/results"
"$venv/bin/python" -m trustbook.course.autograder "$root"
"""


def autograder_archive(assignment: Assignment, roster: Roster, hidden: str) -> bytes:
    settings = {
        "notebook": f"{assignment.name}.ipynb",
        "term": assignment.term,
        "hidden": hidden,
        "limits": asdict(LIMITS),
        "students": [asdict(student) for student in roster.students],
    }
    scripts = {"setup.sh": _START + _SETUP, "run_autograder": _START + _RUN}
    modules = ["__init__.py", "errors.py", *(f"course/{name}.py" for name in _MODULES.split())]
    files = {
        **scripts,
        "requirements.txt": "\n".join(_REQUIREMENTS.split()) + "\n",
        SETTINGS: json.dumps(settings, indent=1),
        f"{assignment.name}.ipynb": nbformat.writes(assignment.notebook),
        **{f"trustbook/{name}": (PACKAGE / name).read_text(encoding="utf-8") for name in modules},
    }
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            member = zipfile.ZipInfo(name)
            member.create_system = 3  # Unix, so that the mode counts even if made on Windows
            member.external_attr = (0o100755 if name in scripts else 0o100644) << 16
            archive.writestr(member, text, zipfile.ZIP_DEFLATED)
    return content.getvalue()
