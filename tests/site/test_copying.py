from trustbook.site.copying import copy_site


def test_a_build_keeps_the_readers_pages_and_overwrites_only_its_own(tmp_path, capsys):
    site, out = tmp_path / "site", tmp_path / "out"
    for folder in (site, out):
        folder.mkdir()
    (out / "index.html").write_text("my home page")
    for version in "12":
        for name in ("index", "plain", "edited"):
            (site / f"{name}.html").write_text(name + version)
        copy_site(site, out)
        assert (out / "edited.html").read_text() == f"edited{version}"
        (out / "edited.html").write_text("my edit")
    kept = {path.name: path.read_text() for path in out.glob("earlier/*/*")}
    assert kept == {"index.html": "my home page", "edited.html": "my edit"}
    assert (out / "plain.html").read_text() == "plain2"
    assert capsys.readouterr().out.count("Kept the earlier") == 2
