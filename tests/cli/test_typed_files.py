"""Lists and settings, as people save them."""

import pytest

from command import subsim
from subsim.errors import SubsimError
from subsim.names import read_names
from subsim.settings import load_settings


@pytest.mark.parametrize(
    "saved",
    [
        b"Subreddit\naskreddit\nreddit.com\nt:2000s\n",
        b"\xef\xbb\xbfr/AskReddit\r\n\r\n  /r/reddit.com/ \r\nR/t:2000s\r\naskreddit",
        b'# my list\n"AskReddit",,\nreddit.com;\n,,\nt:2000s\t\r',
        b"https://old.reddit.com/r/AskReddit/top?t=all\n\xc2\xa0reddit.com\xe2\x80\x8b\nt:2000s",
    ],
)
def test_a_list_as_saved(tmp_path, saved):
    (tmp_path / "list").write_bytes(saved)
    assert read_names(tmp_path / "list", "subreddit") == ["askreddit", "reddit.com", "t:2000s"]


def test_authors_with_prefixes(tmp_path):
    (tmp_path / "list").write_text("/u/Ann\nu/-bo_b-\nhttps://reddit.com/user/Cy/\nu/d\\_e\n@Flo")
    assert read_names(tmp_path / "list", "author") == ["-bo_b-", "ann", "cy", "d_e", "flo"]


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (b"python\nrust, linux\n", "line 2: 'rust, linux' is not one subreddit"),
        (b"r/python r/rust\n", "line 1"),
        (b"r/python,r/rust\n", "line 1"),
        (b"u/someone\n", "line 1"),
        ("python\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_an_ambiguous_list_is_refused(tmp_path, saved, cause):
    (tmp_path / "list").write_bytes(saved)
    with pytest.raises(SubsimError, match=cause):
        read_names(tmp_path / "list", "subreddit")


def test_flags_beat_variables_beat_the_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    toml = '\ufefftop_n = 1\r\ntop_k = 1\r\nmin_df = 1\r\nmeasures = ["Wang", "term"]\r\nhome = "h"'
    (tmp_path / "subsim.toml").write_text(toml + "\r\nfrom_date = 2019-10-01", newline="")
    monkeypatch.setenv("SUBSIM_TOP_N", "2")
    monkeypatch.setenv("SUBSIM_TOP_K", "2")
    settings = load_settings(top_n="3")
    assert (settings.top_n, settings.top_k, settings.min_df) == (3, 2, 1)
    assert (settings.measures, str(settings.from_date)) == (["term", "wang"], "2019-10-01")
    assert settings.output == tmp_path / "h" / "published"


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        ("top-n = 5", "did you mean top_n"),
        ("top_n = 0", "Bad value 0 for top_n"),
        ("top_n = true", "Bad value True for top_n"),
        ("top_n: 5", "line 1"),
        ('from_date = "01/02/2020"', "for from_date"),
        ('from_date = "2019"', "for from_date"),
        ("from_date = 0", "for from_date"),
        ('measures = "term,cosine"', "Bad value 'cosine' for measures"),
        ('name = "../x"', "for name"),
        ("home = 3", "for home"),
        ("min_df = 5\nmax_df = 4", "max_df 4 is below min_df 5"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, monkeypatch, toml, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "subsim.toml").write_text(toml)
    with pytest.raises(SubsimError, match=cause):
        load_settings()


def test_other_programs_variables_are_ignored_but_not_misspelt_settings(monkeypatch):
    for name in (
        "PORT",
        "PORT_8080_TCP",
        "MASTER_PORT",
        "OUTPUT_SERVICE_HOST",
        "VERSION",
        "DB_NAME",
    ):
        monkeypatch.setenv(f"SUBSIM_{name}", "1")
    assert not load_settings().model_fields_set
    for typed, meant in [("OUPUT", "OUTPUT"), ("HOME_DIR", "HOME"), ("SPARK_MASTER", "MASTER")]:
        monkeypatch.setenv(f"SUBSIM_{typed}", "1")
        with pytest.raises(SubsimError, match=f"did you mean SUBSIM_{meant}"):
            load_settings()
        monkeypatch.delenv(f"SUBSIM_{typed}")


def test_bad_input_is_refused_before_anything_is_written(tmp_path, monkeypatch):
    (tmp_path / "empty").mkdir()
    for arguments, cause in [
        (["empty"], "There is no dump in empty"),
        (["absent"], "absent is not a file or folder"),
        (["--included-subreddits", "absent.txt"], "Cannot read the subreddit list"),
    ]:
        assert cause in subsim("build", *arguments, ok=False, cwd=tmp_path).stderr
    monkeypatch.setenv("SUBSIM_TOPN", "5")
    assert "did you mean SUBSIM_TOP_N" in subsim("build", ok=False, cwd=tmp_path).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["empty"]
