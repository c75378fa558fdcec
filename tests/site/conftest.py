import pytest


@pytest.fixture(scope="session")
def site(trustbook, tmp_path_factory):
    done = trustbook("build", "--out", folder := tmp_path_factory.mktemp("my site"))
    assert done.returncode == 0, done.stderr
    assert (folder / "index.html").as_uri() in done.stdout
    return folder
