"""A run that is killed, as by a disconnect, and started again."""

import json
import subprocess
import sys
import time

import psutil


def test_a_killed_run_keeps_its_seeds_and_stages_and_ends_with_the_published_figures(
    trustbook, tmp_path
):
    drive = tmp_path / "My Drive é"
    arguments = ["run", "16", "--profile", "smoke", "-p", f"resume_dir={drive}"]
    with subprocess.Popen([sys.executable, "-m", "trustbook", *arguments], cwd=tmp_path) as first:
        while not any(drive.glob("*/benchmark-*/seed-601/QPM.npz")) and first.poll() is None:
            time.sleep(0.01)
        for process in [*psutil.Process(first.pid).children(recursive=True), first]:
            process.kill()
    kept = {path: path.stat().st_mtime_ns for path in drive.rglob("*.npz")}
    seeds = [path for path in kept if path.parent.parent.name == "16-qpm"]
    assert not any(drive.glob("*/benchmark-*/seed-601.npz"))

    # Strict, so that its last cell raises unless the figures are those of an unbroken run.
    second = trustbook(*arguments, cwd=tmp_path, TRUSTBOOK_STRICT="1")
    assert second.returncode == 0, second.stderr
    assert {path: path.stat().st_mtime_ns for path in kept} == kept
    result = json.loads((tmp_path / "runs/16-qpm/result.json").read_bytes())
    assert result["reused_seeds"] == len(seeds) > 1
