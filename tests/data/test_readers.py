import gzip
import struct
from dataclasses import replace
from hashlib import sha256

import numpy as np

from trustbook.data.datasets import mnist
from trustbook.data.datasets.rated_sentences import load_rated_sentences
from trustbook.data.datasets.speeches import load_speeches


def test_packaged_digits():
    digits = mnist.load_digits()
    assert digits.images.shape == (5000, 28, 28)
    assert (digits.images.min(), digits.images.max()) == (0, 1)
    assert np.bincount(digits.labels).tolist() == [500] * 10


def test_original_digits_are_read_from_idx_files(tmp_path, monkeypatch):
    pixels = np.random.default_rng(0).integers(256, size=(3, 28, 28), dtype=np.uint8)
    files = {
        "IMAGES": struct.pack(">4I", 2051, 3, 28, 28) + pixels.tobytes(),
        "LABELS": struct.pack(">2I", 2049, 3) + bytes([7, 0, 9]),
    }
    (tmp_path / "mnist").mkdir()
    for name, content in files.items():
        source, packed = getattr(mnist, name), gzip.compress(content)
        (tmp_path / "mnist" / source.filename).write_bytes(packed)
        monkeypatch.setattr(mnist, name, replace(source, sha256=sha256(packed).hexdigest()))
    monkeypatch.setenv("TRUSTBOOK_DATA", str(tmp_path))
    digits = mnist.load_digits(original=True)
    np.testing.assert_allclose(digits.images, pixels / 255, rtol=1e-6)
    assert digits.labels.tolist() == [7, 0, 9]


def test_rated_sentences():
    sentences = load_rated_sentences()
    assert len(sentences) == 10_605
    assert sentences["rating"].between(-4, 4).all()
    assert sentences["text"][0].startswith("The Rock is destined")


def test_speeches():
    speeches = load_speeches()
    assert (speeches["year"].min(), speeches["year"].max()) == (1790, 2026)
    assert speeches["text"].str.len().min() > 1000
