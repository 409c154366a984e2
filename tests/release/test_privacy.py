"""A release holds no author, comment, path or key; others can read it, and not the store."""

import os
import re
import stat

import pyarrow.feather as feather
import pyarrow.parquet as pq
import pytest

from corpus import Built, comment, generate, write_months

SAID = "kab lod mif kap ruz said this exact secret sentence once"


@pytest.fixture(scope="module", params=[0o000, 0o077], ids=oct)
def built(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("privatefolder")
    rows = [row | {"author": f"Hidden{row['author']}"} for row in generate(5, 500)]
    for n, subreddit in enumerate(["alpha", "beta", "gamma"]):
        body = "thanks u/HiddenMention, [/u/Hidden\\_Link](https://reddit.com/u/HiddenTarget)"
        rows.append(comment(f"m{n}", subreddit, body, "HiddenExcluded" if n else "HiddenAnn"))
        rows.append(comment(f"p{n}", "u_HiddenProfile", "kab"))
    rows.append(comment("said", body=SAID))
    (folder / "excluded.txt").write_text("HiddenExcluded")
    before = os.umask(request.param)
    try:
        return Built(
            folder / "nested" / "home",
            write_months(folder / "dumps", rows),
            excluded_authors=folder / "excluded.txt",
            publish_author_vectors=True,
            weekly_vectors=True,
            min_df=1,
        )
    finally:
        os.umask(before)


def test_nothing_private_is_in_any_file(built):
    key = (built.settings.home / "store" / "pseudonym.key").read_text()
    secrets = [
        "hidden(?:user|ann|excluded|mention|_link|target|profile)",
        "privatefolder",
        key,
        SAID,
    ]
    files = [path for path in built.settings.output.rglob("*") if path.is_file()]
    assert {"tfidf_authors", "weekly_tfidf_authors"} <= {path.parent.name for path in files}
    for path in files:
        text = path.read_bytes().decode("latin-1")
        if read := {".parquet": pq.read_table, ".feather": feather.read_table}.get(path.suffix):
            text += str(read(path).to_pydict())
        assert not re.search("|".join(secrets), text, re.IGNORECASE), path


def test_permissions_do_not_follow_the_umask(built):
    def mode(path):
        return stat.S_IMODE(path.stat().st_mode)

    home, release = built.settings.home, built.release.path
    assert mode(home / "store") == 0o700
    for path in [home.parent, home, *release.parents[:2], release, *release.rglob("*")]:
        readable = 0o555 if path.is_dir() else 0o444
        assert mode(path) & readable == readable and not mode(path) & 0o022, path
