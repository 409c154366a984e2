"""Whose link `latest` is, and whose words stay out."""

import json

import pytest

from corpus import comment, write
from homes import QUICK, ROWS, Home
from subsim.deploy.deployment import Deployment
from subsim.settings import deployed_settings, load_settings


def deploy(home, **settings):
    chosen = load_settings(home=home.path, **QUICK | settings)
    Deployment.of(chosen).configure(chosen)


def listed(path, *names):
    path.write_text("\n".join(names))
    return path


@pytest.mark.parametrize("origin", ["manual", "command"])
def test_latest_belongs_to_the_deployments_settings_from_the_first_run(home, tmp_path, origin):
    deploy(home)
    five = listed(tmp_path / "five", "alpha", "beta", "nan", "null", "gamma")
    release = home.build(origin=origin, included_subreddits=five).release
    assert release.link == "adhoc" and "differs in included_subreddits" in release.notes[0]
    assert not (home.path / "published" / "latest").exists()
    assert home.build(origin="schedule").release.link == "latest"

    deploy(home, top_n=5)
    assert home.build(origin=origin, top_n=5).release.link == "latest"
    assert home.build(origin=origin).release.link == "adhoc"
    assert home.build(origin=origin, name="mine").release.link == "mine"


def test_a_deployments_own_link_is_guarded_as_latest_is(home):
    deploy(home, name="team")
    assert home.build(origin="manual", name="team", top_n=5).release.link == "adhoc"
    assert home.build(origin="backfill", name="team").release.link == "adhoc"
    assert home.build(origin="manual", name="team").release.link == "team"


def test_with_no_deployment_any_build_takes_latest(home):
    assert home.build(top_n=5).release.link == home.build().release.link == "latest"


@pytest.mark.parametrize("second_is", ["new", "a copy"])
def test_a_second_home_takes_a_link_only_when_told_to(home, tmp_path, second_is):
    shared = {"output": tmp_path / "shared"}
    first = home.build(**shared).release
    second = (
        Home(tmp_path / "second") if second_is == "new" else home.copied_to(tmp_path / "second")
    )
    write(second.dumps / "x_comments.jsonl", ROWS[:99])
    for origin in ("command", "schedule"):
        release = second.build(origin=origin, **shared).release
        assert release.link == "adhoc" and "belongs to another home" in release.notes[0]
    assert (shared["output"] / "latest").resolve() == first.path

    assert second.build(take_over=True, **shared).release.link == "latest"
    assert second.build(top_n=5, **shared).release.link == "latest"
    assert home.build(**shared).release.link == "adhoc"
    assert home.build(take_over=True, **shared).release.link == "latest"
    assert (shared["output"] / "latest").resolve() == first.path


def test_a_moved_home_keeps_its_link(home, tmp_path):
    home.build(output=tmp_path / "shared")
    moved = Home(home.path.rename(tmp_path / "moved"))
    write(moved.dumps / "x_comments.jsonl", [comment("x")])
    assert moved.build(output=tmp_path / "shared").release.link == "latest"


def test_a_copied_deployment_acts_on_the_copy(home, tmp_path):
    deploy(home, top_n=5)
    copy = home.copied_to(tmp_path / "copy")
    assert json.loads(copy.command("env", "--json"))["AIRFLOW_HOME"] == str(copy.path / "airflow")
    deployment = Deployment(copy.path / "airflow")
    saved = deployed_settings(deployment.root.parent)
    assert (saved.dumps, saved.output.parent, saved.top_n) == (copy.dumps, copy.path, 5)
    for file in (deployment.launcher, deployment.root / "airflow.cfg"):
        assert str(home.path) not in file.read_text()


def authors_of_alpha(built):
    return next(r["n_authors"] for r in built.table("subreddits") if r["subreddit"] == "alpha")


def test_a_run_adds_to_the_deployments_excluded_authors(home, tmp_path):
    people = {row["author"] for row in ROWS if row["subreddit"] == "Alpha"}
    people = sorted(people - {"[deleted]", "AutoModerator"})
    deploy(home, excluded_authors=listed(tmp_path / "ours", people[0]))
    usual = home.build()
    assert (authors_of_alpha(usual), usual.release.link) == (len(people) - 1, "latest")
    more = home.build(origin="manual", excluded_authors=listed(tmp_path / "more", people[1]))
    assert (authors_of_alpha(more), more.release.link) == (len(people) - 2, "adhoc")


def test_lists_of_authors_differ_and_no_guess_at_one_can_be_confirmed(home, tmp_path):
    def build(home, name):
        return home.build(excluded_authors=listed(tmp_path / "list", name))

    one, other = build(home, "nobody1"), build(home, "nobody2")
    assert "Changed by: settings" in home.command("diff", one.release.id, other.release.id)
    guess = build(Home(tmp_path / "guesser").filled(), "nobody1")
    assert guess.release.id != one.release.id
    assert guess.provenance["settings"] != one.provenance["settings"]
