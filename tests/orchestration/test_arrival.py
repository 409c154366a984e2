import os

import pytest

from subsim.orchestration.arrival import scan_folder
from subsim.settings import Settings


def scan(folder, *arguments, **settings):
    return scan_folder(Settings(dumps=folder, **settings), *arguments)


def names(arrivals):
    return [dump.path.name for dump in arrivals.settled]


@pytest.fixture
def dump(tmp_path):
    path = tmp_path / "RC_2019-10.zst"
    path.write_bytes(b"some")
    return path


def test_a_fresh_copy_is_arriving_even_if_it_kept_its_old_date(dump):
    os.utime(dump, (0, 0))
    assert list(scan(dump.parent, 3600).arriving) == [dump]
    assert names(scan(dump.parent, 0)) == [dump.name]


def test_a_stalled_writer_is_waited_for_and_a_reader_is_not(dump):
    with dump.open("ab"):
        assert "open for writing" in scan(dump.parent, 0).arriving[dump]
    with dump.open("rb"):
        assert scan(dump.parent, 0).completes("2019-10")


def test_a_browsers_placeholder_is_waited_for(dump):
    dump.with_name("RC_2019-10.zst.part").touch()
    assert not scan(dump.parent, 0).settled


def test_a_paused_torrent_is_waited_for(dump):
    os.truncate(dump, 64 << 20)
    with dump.open("rb") as file:
        if os.lseek(file.fileno(), 0, os.SEEK_HOLE) == 64 << 20:
            pytest.skip("this file system does not report holes")
    assert "not been written" in scan(dump.parent, 0).arriving[dump]


def test_only_all_of_a_months_comments_complete_it(tmp_path):
    def complete():
        return scan(tmp_path, 0, "2020-02").completes("2020-02")

    others = ["RS_2020-02.zst", "python_comments.zst", "RC_2020-03.zst"]
    for name in others + [f"RC_2020-02-{day:02}.zst" for day in range(1, 29)]:
        (tmp_path / name).write_bytes(b"some")
    assert not complete()
    (tmp_path / "RC_2020-02-29.zst").write_bytes(b"some")
    assert complete()
    with (tmp_path / "RC_2020-03.zst").open("ab"):
        assert complete()
    with (tmp_path / "RS_2020-02.zst").open("ab"):
        assert not complete()


def test_an_extract_is_seen_by_its_content_and_the_columns_setting(tmp_path):
    (tmp_path / "notes.txt").write_text("Fetched in March.")
    (tmp_path / "export.csv").write_text("Forum;Wann;Inhalt\nde;1615000020;Hallo\n")
    assert names(scan(tmp_path, 0)) == []
    assert names(scan(tmp_path, 0, columns="subreddit=Forum,body=Inhalt")) == ["export.csv"]
