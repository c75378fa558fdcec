import json
import os
import subprocess
import sys
import time

import pytest

from trustbook.papers import chapters


@pytest.fixture
def run(toy, trustbook):
    return lambda *arguments, **more: trustbook(
        "run", *arguments, cwd=toy.root, **toy.variables, **more
    )


def written(toy):
    folder = toy.root / "runs" / "02-syre"
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*.*")}


def kept(toy, number):
    folder = toy.root / "runs" / "02-syre" / "earlier" / str(number)
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_second_run_keeps_the_first_with_its_edits_and_says_where(toy, run):
    toy.replace_notebook(2)
    assert "Kept" not in run("2", "-p", "lr=1").stdout
    folder = toy.root / "runs" / "02-syre"
    (folder / "notebook.ipynb").write_text("edited")
    (folder / "notes.txt").write_text("mine")
    first, second = written(toy), run("2", "-p", "lr=2")
    assert second.stdout.rstrip().endswith(os.path.normpath("runs/02-syre/earlier/1"))
    assert kept(toy, 1) | {"notes.txt": written(toy)["notes.txt"]} == first
    assert json.loads(written(toy)["result.json"])["parameters"]["lr"] == 2


def test_parameters_reach_the_notebook_typed_and_text_stays_text(toy, run):
    toy.replace_notebook(2)
    folder = 'a"); 1 / 0 # {x}' if os.name == "posix" else "a') # {x}"
    settings = ["lr=1e-4", "same_start=false", "gammas=[1e-3,2]", f"resume_dir={folder}"]
    done = run("syre", "--profile", "smoke", *(f"-p{setting}" for setting in settings))
    assert done.returncode == 0, done.stderr
    assert "A section" in done.stdout
    assert set(written(toy)) == {"notebook.ipynb", "result.json"}
    assert json.loads(written(toy)["result.json"])["parameters"] == {
        "lr": 1e-4,
        "same_start": False,
        "gammas": [0.001, 2.0],
        "resume_dir": str(toy.root.resolve() / folder),
    }


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("raise ValueError('no good')", "ValueError: no good"),
        ("raise SystemExit(0)", "stopped before its last cell"),
        ("import os; os._exit(1)", "memory ran out. Lower width (now"),
    ],
)
def test_a_failed_run_keeps_its_partial_notebook_and_the_good_result(toy, run, code, cause):
    toy.replace_notebook(2)
    run("2")
    good = written(toy)
    toy.replace_notebook(2, code)
    failed = run("2", "-p", "lr=3")
    assert failed.returncode == 1
    assert cause in failed.stderr and "Traceback" not in failed.stderr
    after = written(toy)
    assert code.encode() in after.pop("notebook.partial.ipynb")
    assert after == good


def test_a_killed_run_does_too_and_holds_its_folder_only_while_alive(toy, run):
    toy.replace_notebook(2)
    run("2")
    good, started = written(toy), toy.root / "started"
    toy.replace_notebook(2, f"import time; open({str(started)!r}, 'w').close(); time.sleep(60)")
    command = [sys.executable, "-m", "trustbook", "run", "2"]
    with subprocess.Popen(command, cwd=toy.root, env={**os.environ, **toy.variables}) as process:
        while not started.exists() and process.poll() is None:
            time.sleep(0.05)
        second = run("2")
        process.kill()
    assert "Another run is writing" in second.stderr
    after = written(toy)
    assert json.loads(partial := after.pop("notebook.partial.ipynb"))["cells"][0]["execution_count"]
    assert after == good
    toy.replace_notebook(2)
    assert run("2").returncode == 0
    assert set(written(toy)) == set(good)
    assert kept(toy, 1) == good | {"notebook.partial.ipynb": partial}


def test_one_failure_does_not_stop_the_rest(toy, run):
    for chapter in chapters()[2:]:
        (toy.root / "notebooks" / chapter.notebook.name).unlink()
    toy.replace_notebook(1, "1 / 0")
    toy.replace_notebook(2)
    done = run("--all")
    assert done.returncode == 1
    assert "Failed: 01-synthetic-data." in done.stderr
    assert "result.json" in written(toy)


def test_someone_elses_python3_kernel_is_not_used(toy, run, tmp_path):
    spec = tmp_path / "jupyter" / "kernels" / "python3" / "kernel.json"
    spec.parent.mkdir(parents=True)
    spec.write_text(
        json.dumps({"argv": ["no-such-python"], "display_name": "", "language": "python"})
    )
    toy.replace_notebook(2)
    assert run("2", JUPYTER_PATH=str(tmp_path / "jupyter")).returncode == 0
