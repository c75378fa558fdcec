"""Puts the notebooks into the wheel without their outputs, which the records can redraw."""

import json
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class NotebooksWithoutOutputs(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._folder = tempfile.TemporaryDirectory()
        if version == "editable":  # which reads the checkout's own notebooks
            return
        for source in Path(self.root, "notebooks").glob("*.ipynb"):
            notebook = json.loads(source.read_bytes())
            for cell in notebook["cells"]:
                if cell["cell_type"] == "code":
                    cell.update(outputs=[], execution_count=None)
            copy = Path(self._folder.name, source.name)
            copy.write_bytes(json.dumps(notebook, indent=1).encode())
            build_data["force_include"][str(copy)] = f"trustbook/_notebooks/{source.name}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._folder.cleanup()
