import os

import pytest

from arcadebench.errors import BadInput
from arcadebench.site.builder import LEDGER, write_site
from tests.site.pages import files


def write(out, *names):
    write_site(out, dict.fromkeys(names, lambda: b"ours"))


def test_a_rebuild_removes_its_own_stale_files_and_nothing_else(tmp_path):
    (tmp_path / "CNAME").write_text("theirs")
    write(tmp_path, "index.html", "runs/old/1.js", "runs/kept/1.js")
    (tmp_path / "runs/kept/notes.txt").write_text("theirs")
    write(tmp_path, "index.html", "runs/new/1.js")
    assert files(tmp_path).keys() == {LEDGER, "CNAME", "index.html", "runs/kept/notes.txt", "runs/new/1.js"}
    assert not (tmp_path / "runs/old").exists()


@pytest.mark.parametrize("theirs", ["index.html", "runs"])
def test_a_file_in_the_way_stops_the_build_before_anything_is_written(tmp_path, theirs):
    (tmp_path / theirs).write_text("theirs")
    with pytest.raises(BadInput, match=f"{theirs}: is in the way"):
        write(tmp_path, "add.html", "index.html", "runs/one/1.js")
    assert files(tmp_path) == {theirs: b"theirs"}


def test_nothing_is_written_or_deleted_through_a_link(tmp_path):
    out, elsewhere = tmp_path / "out", tmp_path / "elsewhere"
    write(out, "index.html", "runs/1.js")
    (out / "runs").rename(elsewhere)
    (out / "runs").symlink_to(elsewhere)
    with pytest.raises(BadInput, match="in the way"):
        write(out, "index.html")
    (out / "runs").unlink()
    (out / "index.html").unlink()
    (out / "index.html").symlink_to(elsewhere / "1.js")
    write_site(out, {"index.html": lambda: b"new"})
    assert files(elsewhere) == {"1.js": b"ours"}


def test_a_ledger_that_points_outside_is_refused(tmp_path):
    (tmp_path / "thesis.tex").write_text("theirs")
    write(tmp_path / "out", "index.html")
    (tmp_path / "out" / LEDGER).write_text('["../thesis.tex"]')
    with pytest.raises(BadInput, match="outside"):
        write(tmp_path / "out", "index.html")
    assert (tmp_path / "thesis.tex").exists()


def test_the_next_build_clears_up_after_an_interrupted_one(tmp_path):
    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_site(tmp_path, {"half.html": lambda: b"", "index.html": interrupt})
    write(tmp_path, "index.html")
    assert files(tmp_path).keys() == {LEDGER, "index.html"}


def test_a_rebuild_writes_only_what_changed(tmp_path):
    write(tmp_path, "same.html", "changed.html", "edited.html")
    (tmp_path / "edited.html").write_bytes(b"mine")
    for path in tmp_path.iterdir():
        os.utime(path, (1, 1))
    write_site(
        tmp_path, {"same.html": lambda: b"ours", "edited.html": lambda: b"ours", "changed.html": lambda: b"new!"}
    )
    assert {path.name for path in tmp_path.iterdir() if path.stat().st_mtime == 1} == {LEDGER, "same.html"}
    assert (files(tmp_path)["edited.html"], files(tmp_path)["changed.html"]) == (b"ours", b"new!")
