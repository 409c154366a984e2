import csv
import json
import re
import shutil
import tarfile
import zipfile
from pathlib import Path
from urllib.parse import unquote, urljoin, urlparse

import frictionless
import pandas as pd
import pytest
import yaml
from selenium.webdriver import Keys
from typer.testing import CliRunner

import subsim
from browser import Map, serving
from command import subsim as command
from subsim.cli import app
from subsim.errors import SubsimError
from subsim.export import site, tables
from subsim.sample import ADULT
from toy import FORMULA

DEPOSIT = ["--license", "cc by 4.0", "--doi", "https://doi.org/10.5281/zenodo.1"]
DEPOSIT += ["--creator", "Müller, Zoë; {The Lab: No. 1, Bonn}"]


def export(output, *arguments):
    done = CliRunner().invoke(app, ["export", *map(str, arguments), "--output", str(output)])
    if done.exception:
        raise done.exception
    return done


@pytest.fixture(scope="module")
def first_format(tmp_path_factory):
    folder = tmp_path_factory.mktemp("format1")
    with tarfile.open(Path(__file__).parents[1] / "store" / "format1.tar.xz") as archive:
        archive.extractall(folder, filter="tar")
    return next(folder.rglob("catalog.json")).parent


@pytest.fixture(params=["sample_output", "first_format"])
def output(request):
    return request.getfixturevalue(request.param)


def test_the_archive_verifies_and_has_the_same_rows_in_few_files(output, tmp_path):
    export(output, "--zip", tmp_path / "deposit.zip", *DEPOSIT)
    zipfile.ZipFile(tmp_path / "deposit.zip").extractall(tmp_path)
    release = subsim.open_release(output)
    folder = tmp_path / f"subsim-{release.id}"
    assert "every file matches" in command("verify", folder.name, cwd=tmp_path).stdout

    unpacked = subsim.open_release(folder)
    for table in release.tables:
        assert len(unpacked.files(table)) == 1
        pd.testing.assert_frame_equal(unpacked.table(table), release.table(table))
    name = next(iter(release.included))
    pd.testing.assert_frame_equal(unpacked.neighbors(name), release.neighbors(name))
    pd.testing.assert_frame_equal(unpacked.matrix("term"), release.matrix("term"))

    with pytest.raises(SubsimError, match="is an unpacked archive"):
        export(folder, "--zip", tmp_path / "deposit.zip")

    cited = yaml.safe_load((folder / "CITATION.cff").read_text())
    assert cited["authors"] == [
        {"family-names": "Müller", "given-names": "Zoë"},
        {"name": "The Lab: No. 1, Bonn"},
    ]
    assert (cited["license"], cited["doi"], cited["version"]) == (
        "CC-BY-4.0",
        "10.5281/zenodo.1",
        release.id,
    )
    assert re.search(
        r"> Müller, Zoë; .* https://doi.org/10.5281/zenodo.1\n", (folder / "README.md").read_text()
    )
    package = frictionless.Package(folder / "datapackage.json")
    assert package.licenses == [{"name": "CC-BY-4.0"}]
    assert all((folder / resource.path).is_file() for resource in package.resources)


def test_the_deposit_can_come_from_settings_and_is_asked_for(sample_output, tmp_path, monkeypatch):
    monkeypatch.setenv("SUBSIM_LICENSE", "CC0-1.0")
    assert "with no --creator, which" in export(sample_output, "--zip", tmp_path / "a.zip").stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "Say what to export"),
        (["--zip", "a.zip", "--license", "free"], "SPDX id"),
        (["--zip", "a.zip", "--doi", "zenodo.1"], "write it like 10.5281"),
        (["--zip", "no/a.zip"], "there is no folder"),
        (["--csv", "a", "--tables", "neighbours"], "has no table 'neighbours'"),
    ],
)
def test_a_bad_request_writes_nothing(sample_output, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SubsimError, match=cause):
        export(sample_output, *arguments)
    assert not list(tmp_path.iterdir())


def test_a_damaged_release_is_not_given_new_hashes(sample_output, tmp_path):
    copy = shutil.copytree(sample_output / "latest", tmp_path / "copy")
    (copy / "README.md").chmod(0o644)
    (copy / "README.md").write_text("changed")
    with pytest.raises(SubsimError, match=r"is damaged.*README.md has changed"):
        export(copy, "--zip", tmp_path / "a.zip")


def test_csv_has_every_row_no_formula_and_no_file_too_long(
    toy_output, release, tmp_path, monkeypatch
):
    monkeypatch.setattr(tables, "SHEET_ROWS", 100)
    export(toy_output, "--csv", tmp_path)

    def rows(pattern):
        files = (path.read_text("utf-8-sig") for path in sorted(tmp_path.glob(pattern)))
        return [list(csv.DictReader(text.splitlines())) for text in files]

    parts, wanted = rows("neighbors-*.csv"), release.table("neighbors")
    assert list(map(len, parts[:-1])) == [100] * (len(wanted) // 100)
    found = [(row["neighbor"], float(row["score"])) for part in parts for row in part]
    assert found == list(
        zip(wanted.neighbor.replace(FORMULA, f"'{FORMULA}"), wanted.score, strict=True)
    )
    vector = json.loads(rows("embeddings.csv")[0][0]["vector"])
    assert vector == pytest.approx(list(release.table("embeddings").vector[0]))


def test_an_export_replaces_only_an_earlier_export(toy_output, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    export(toy_output, "--csv", tmp_path)
    export(toy_output, "--csv", tmp_path, "--tables", "map")
    assert {path.name for path in tmp_path.iterdir()} == {
        "notes.txt",
        "map.csv",
        "subsim-csv.json",
    }
    (tmp_path / "clusters.csv").write_text("mine too")
    with pytest.raises(SubsimError, match=r"clusters\.csv is not from an export"):
        export(toy_output, "--csv", tmp_path)
    assert (tmp_path / "clusters.csv").read_text() == "mine too" and (tmp_path / "map.csv").exists()


def test_files_beside_and_within_a_site_are_kept(sample_output, tmp_path):
    export(sample_output, "--site", tmp_path)
    (mine := tmp_path / "static" / "mine.css").write_text("mine")
    export(sample_output, "--csv", tmp_path, "--tables", "map")
    export(sample_output, "--site", tmp_path, *DEPOSIT)
    assert mine.exists() and (tmp_path / "map.csv").exists()
    assert "doi.org/10.5281/zenodo.1" in (tmp_path / "releases/index.html").read_text()
    with pytest.raises(SubsimError, match=r"mine\.css is not from an export"):
        export(sample_output, "--zip", mine)


def test_every_link_of_the_site_is_relative_and_leads_to_a_file(output, tmp_path):
    export(output, "--site", tmp_path)
    for page in tmp_path.rglob("*.html"):
        for link in re.findall(r'(?:href|src|data-source|data-names)="([^"#]+)', page.read_text()):
            assert link.startswith("."), (page, link)
            target = Path(unquote(urlparse(urljoin(page.as_uri(), link)).path))
            assert target.is_file() or (target / "index.html").is_file(), (page, link)


def test_adult_subreddits_are_on_the_site_only_if_asked_for(sample_output, tmp_path, monkeypatch):
    def files_with_it():
        return [
            p for p in tmp_path.rglob("*") if p.is_file() and f"{ADULT}".encode() in p.read_bytes()
        ]

    monkeypatch.setattr(site, "PAGES_A_PROCESS", 10)
    export(sample_output, "--site", tmp_path, "--adult")
    assert tmp_path / "r" / ADULT / "index.html" in files_with_it()
    assert "1 adult subreddit left out" in export(sample_output, "--site", tmp_path).stdout
    assert files_with_it() == [] and len(list(tmp_path.glob("r/*/index.html"))) == 47


def test_the_site_works_from_a_plain_file_server_under_a_path(sample_output, tmp_path, browser):
    export(sample_output, "--site", tmp_path / "our lab" / "reddit")
    neighbors = subsim.open_release(sample_output).neighbors("sourdough", k=15).neighbor
    with serving(tmp_path) as host:
        root = f"{host}/our%20lab/reddit/"
        browser.get(root)
        browser.one("#search").send_keys("r/Sourd", Keys.ENTER)
        browser.until(lambda: browser.current_url == f"{root}r/sourdough/")
        assert browser.texts("#neighbors .subreddit")[:5] == [f"r/{name}" for name in neighbors[:5]]
        assert all(browser.texts("#neighbors .reason"))

        page = Map(
            browser, browser.find_element("link text", "See on the map").get_attribute("href")
        )
        label = page.labels("marked")[0]
        page.moved(lambda: page.press(label))
        browser.find_element("link text", "Open its page").click()
        browser.until(lambda: browser.current_url == f"{root}r/{label['text']}/")
        browser.find_element("link text", "Release").click()
        browser.one("#coverage-chart .point")
    assert all(url.startswith((root, "data:", "about:")) for url in browser.requested())
    assert browser.errors() == []
