import importlib
import pkgutil
import re
from fnmatch import fnmatchcase

import pytest

from trustbook.data import datasets
from trustbook.data.datasets.catalogue import DATASETS
from trustbook.data.sources import Source
from trustbook.papers import chapters


def test_the_catalogue_has_every_source():
    def sources_in(value):
        if isinstance(value, Source):
            return {value}
        inside = value.values() if isinstance(value, dict) else value
        return (
            set().union(*map(sources_in, inside)) if type(value) in (dict, list, tuple) else set()
        )

    names = [module.name for module in pkgutil.iter_modules(datasets.__path__)]
    modules = [vars(importlib.import_module(f"{datasets.__name__}.{name}")) for name in names]
    declared = sources_in([v for own in modules for k, v in own.items() if k.isupper()])
    unlisted = declared - {source for dataset in DATASETS for source in dataset.sources}
    assert {source.name for source in unlisted} == {"caltech101-50"}  # another form of a listed one


@pytest.mark.parametrize("dataset", DATASETS, ids=lambda dataset: dataset.title)
def test_its_chapters_are_those_whose_published_runs_read_it(dataset):
    files = {source.record.name for source in dataset.sources}

    def readers(profile):
        return {
            chapter.number
            for chapter in chapters()
            for record in chapter.published(profile).data
            if record.name in files or fnmatchcase(record.name, dataset.other_form)
        }

    assert set(dataset.book) == readers("book")
    assert set(dataset.packaged) == readers("smoke") - readers("book")


def test_list_shows_size_licence_and_credit(trustbook):
    lines = trustbook("data", "list", COLUMNS="300").stdout.splitlines()
    row = next(line for line in lines if "KITTI" in line)
    assert all(text in row for text in ("17", "8.0", "CC BY-NC-SA 3.0", "Raquel Urtasun"))


def test_a_fetched_folder_runs_a_chapter_with_empty_caches(trustbook, tmp_path):
    folder, empty = tmp_path / "for the class é", tmp_path / "empty"
    done = trustbook("data", "fetch", 4, "--to", folder)
    assert done.returncode == 0, done.stderr
    assert not any(path.is_symlink() for path in folder.rglob("*"))

    variables = dict(re.findall(r"^([A-Z_]+)=(.+)$", done.stdout, re.MULTILINE))
    assert variables["HF_HUB_OFFLINE"] == "1"
    variables |= {"TRUSTBOOK_CACHE": str(empty), "HF_HOME": str(empty), "TRUSTBOOK_STRICT": "1"}
    ran = trustbook("run", 4, "--profile", "smoke", "--out", tmp_path / "runs", **variables)
    assert ran.returncode == 0, ran.stderr
    assert not list(empty.rglob("*.tar.gz"))


def test_a_failure_spares_the_rest_and_a_damaged_copy_is_mended(trustbook, tmp_path):
    given, folder = tmp_path / "given", tmp_path / "out"
    for root, name in [(given, "kitti-sample/object/velodyne/000000.bin"), (folder, "small-gicp")]:
        (root / name).parent.mkdir(parents=True)
    (given / "kitti-sample/object/velodyne/000000.bin").write_text("not a scan")
    (copy := folder / "small-gicp" / "small_gicp-1.0.1.tar.gz").parent.mkdir()
    copy.write_text("cut short")
    done = trustbook("data", "fetch", 17, "--to", folder, TRUSTBOOK_DATA=str(given))
    assert done.returncode == 1
    assert "not the pinned file" in done.stderr and "Not fetched: Four KITTI scans" in done.stderr
    assert copy.stat().st_size > 2e6
    assert (folder / "earlier/1" / copy.relative_to(folder)).read_text() == "cut short"


def test_a_file_in_the_folders_place_is_kept(trustbook, tmp_path):
    (taken := tmp_path / "notes").write_text("mine")
    done = trustbook("data", "fetch", 2, "--to", taken)
    assert done.returncode == 1 and "Cannot write" in done.stderr
    assert taken.read_text() == "mine"
