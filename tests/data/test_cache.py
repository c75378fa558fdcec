import hashlib
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from trustbook.data.cache import DataError, fetch
from trustbook.data.sources import Downloaded, Packaged

CONTENT = bytes(range(256)) * 1000
PIN = {"name": "toy", "megabytes": 0.3, "licence": "", "credit": ""}
PIN["sha256"] = hashlib.sha256(CONTENT).hexdigest()
WHEEL = "toy-1.0-py3-none-any.whl"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        status, body = {
            "/403": (403, b"no"),
            "/429": (429, b"later"),
            "/busy": (429, b"later") if len(self.server.requests) < 3 else (200, CONTENT),
            "/html": (200, b"<html>Sign in to the network</html>"),
            "/simple/toy/": (200, f'<a href="/files/{WHEEL}">{WHEEL}</a>'.encode()),
            "/refusing/toy/": (403, b"no"),
        }.get(self.path, (200, CONTENT))
        self.send_response(status)
        self.send_header("Content-Type", "text/html" if body != CONTENT else "application/zip")
        if self.path != "/cut-without-length":
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:1000] if self.path.startswith("/cut") else body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.requests, running.url = [], f"http://127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TRUSTBOOK_CACHE", str(tmp_path / "cache é"))
    monkeypatch.delenv("TRUSTBOOK_DATA", raising=False)
    monkeypatch.setattr("trustbook.data.cache.WAITS_WHEN_LIMITED", (0, 0, 0))
    return tmp_path / "cache é"


def served(server, path):
    return Downloaded(filename="toy.bin", url=f"{server.url}/{path}", **PIN)


def test_parallel_fetches_download_once_and_show_progress(server, capsys):
    with ThreadPoolExecutor(4) as pool:
        paths = list(pool.map(fetch, [served(server, "good")] * 4))
    assert [path.read_bytes() for path in paths] == [CONTENT] * 4
    assert server.requests == ["/good"]
    assert "Downloading toy: 100%" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("403", "403 Forbidden"),
        ("429", "429 Too Many Requests, so wait"),
        ("cut", "cut off"),
        ("cut-without-length", "wrong checksum"),
        ("html", "HTML page"),
    ],
)
def test_a_bad_download_names_its_cause_and_leaves_nothing(server, cache, path, cause):
    with pytest.raises(DataError, match=f"{cause}.*data=packaged"):
        fetch(served(server, path))
    assert [file for file in cache.rglob("*") if file.is_file() and file.stat().st_size] == []
    assert fetch(served(server, "good")).read_bytes() == CONTENT


def test_only_a_rate_limit_is_tried_again(server):
    assert fetch(served(server, "busy")).read_bytes() == CONTENT
    with pytest.raises(DataError):
        fetch(replace(served(server, "403"), filename="other.bin"))
    assert server.requests == ["/busy"] * 3 + ["/403"]


def test_a_damaged_cache_entry_is_replaced(server):
    fetch(served(server, "good")).write_bytes(b"damaged")
    assert fetch(served(server, "good")).read_bytes() == CONTENT


def test_an_unusable_cache_names_the_setting(server, cache):
    cache.write_text("a file, not a folder")
    with pytest.raises(DataError, match="TRUSTBOOK_CACHE"):
        fetch(served(server, "good"))


def test_a_provided_folder_comes_first_and_is_checked(server, tmp_path, monkeypatch):
    provided = tmp_path / "data" / "toy" / "toy.bin"
    monkeypatch.setenv("TRUSTBOOK_DATA", str(tmp_path / "data"))
    with pytest.raises(DataError, match="not a folder"):
        fetch(served(server, "good"))
    provided.parent.mkdir(parents=True)
    provided.write_bytes(CONTENT)
    assert fetch(served(server, "good")) == provided
    provided.write_bytes(b"other data")
    with pytest.raises(DataError, match="not the pinned file"):
        fetch(served(server, "good"))
    assert server.requests == []


def test_packaged_data_comes_from_the_index_that_pip_uses(server, monkeypatch):
    source = Packaged(requirement="toy==1.0", filename=WHEEL, **PIN)
    monkeypatch.setenv("PIP_INDEX_URL", f"{server.url}/refusing/")
    with pytest.raises(DataError, match="package index refused"):
        fetch(source)
    monkeypatch.setenv("PIP_INDEX_URL", f"{server.url}/simple/")
    with pytest.raises(DataError, match="wrong checksum"):
        fetch(replace(source, sha256="0" * 64))
    assert fetch(source).read_bytes() == CONTENT
