"""Every setting, declared once: a key in subsim.toml, a SUBSIM_ variable, a flag, a DAG param."""

import difflib
import json
import os
import re
import tomllib
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from subsim.column_names import KNOWN_NAMES
from subsim.errors import SubsimError
from subsim.measures import MEASURES
from subsim.periods import Unit
from subsim.relocation import relocated

MeasureName: Any = Literal[*MEASURES]
CONFIG_FILE = Path("subsim.toml")
AIRFLOW_FOLDER, SAVED_SETTINGS = "airflow", "settings.json"  # in a home; in that folder
LINK_NAME = r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$"
# Kubernetes sets such variables for each service: SUBSIM_PORT, SUBSIM_MASTER_SERVICE_HOST.
OF_A_SERVICE = re.compile(r"(^|_)(port|service)(_|$)")
NEAR_MISS = 0.75  # difflib's ratio of a name to that of the setting it was meant to be


def _split(value: Any) -> Any:
    text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    return [part for part in text.lower().replace(",", " ").split() if part != "none"]


def _in_order(chosen: list[str]) -> list[str]:
    return [measure for measure in MEASURES if measure in chosen]


def _pairs(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    pairs = [part.partition("=") for part in value.split(",") if part.strip()]
    return {ours.strip().lower(): theirs.strip() for ours, _, theirs in pairs}


def _of_our_columns(chosen: dict[str, str]) -> dict[str, str]:
    if chosen.keys() - KNOWN_NAMES.keys() or not all(chosen.values()):
        raise ValueError(
            "write it like body=COLUMN,created_utc=COLUMN. Before each = goes one of "
            + ", ".join(KNOWN_NAMES)
        )
    return chosen


Columns = Annotated[dict[str, str], BeforeValidator(_pairs), AfterValidator(_of_our_columns)]
Measures = Annotated[list[MeasureName], BeforeValidator(_split), AfterValidator(_in_order)]
Location = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]

# PLACES say where a run and its input are, DEPOSIT go into an exported archive, and PER_RUN apply
# to one run. The rest shape a release.
PLACES = ("home", "dumps", "columns", "output", "master", "spark_ui")
DEPOSIT = ("creator", "license", "doi")
PER_RUN = ("name", "take_over", "relearn_phrases", "phrases_from")
# What a study of a home takes. Those that are not given are inherited from its last release.
INHERITED = (
    *("min_speakers", "phrase_sample", "phrase_min_pmi", "phrase_min_count"),
    *("top_n", "min_comments", "min_authors", "exclude_nsfw", "min_df", "max_df"),
)
STUDYING = (*INHERITED, "from_date", "to_date", "excluded_authors", "phrases_from")


def _setting(default: Any, description: str, **limits: Any) -> Any:
    return Field(default, description=description, **limits)


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, validate_default=True)

    home: Location = _setting(Path("subsim-home"), "Folder for subsim's private working data.")
    dumps: Location = Field(
        default_factory=lambda given: given["home"] / "dumps",
        description="Folder that is watched for dumps. Default: <home>/dumps.",
    )
    columns: Columns = Field(
        default_factory=dict,
        description="Columns with names that subsim does not know, as body=COLUMN,author=COLUMN.",
    )
    output: Location = Field(
        default_factory=lambda given: given["home"] / "published",
        description="Folder that releases go to. Default: <home>/published.",
    )
    master: str = _setting("local[*]", "Spark master URL, such as spark://host:7077.")
    spark_ui: bool = _setting(False, "Serve Spark's web UI while a job runs.")

    top_n: int = _setting(10_000, "How many of the largest subreddits to use.", ge=1)
    included_subreddits: Location | None = _setting(
        None, "File of subreddits to use instead of the largest, one on each line."
    )
    min_comments: int = _setting(10, "Leave out subreddits with fewer comments.", ge=1)
    min_authors: int = _setting(0, "Leave out subreddits with fewer known authors.", ge=0)
    from_date: date | None = _setting(None, "First day to use: YYYY-MM-DD, UTC.")
    to_date: date | None = _setting(None, "Last day to use: YYYY-MM-DD, UTC.")
    exclude_nsfw: bool = _setting(False, "Leave out the subreddits that are marked adult.")
    excluded_authors: Location | None = _setting(
        None, "File of authors to ignore, such as bots, one on each line."
    )
    min_speakers: int = _setting(
        5, "Drop terms and phrases that fewer than this many people used.", ge=1
    )
    min_df: int = _setting(2, "Drop terms and authors found in fewer subreddits.", ge=1)
    max_df: int | None = _setting(None, "Drop terms and authors found in more subreddits.", ge=1)

    phrase_sample: float = _setting(0.1, "Share of comments sampled to learn phrases.", gt=0, le=1)
    phrase_min_pmi: float = _setting(
        3.0, "Minimum pointwise mutual information of a phrase.", allow_inf_nan=False
    )
    phrase_min_count: int | None = _setting(
        None, "Minimum uses of a phrase in the sample. Default: 10 to 3500, by its size.", ge=1
    )
    relearn_phrases: bool = _setting(False, "Learn the phrase list again in this run.")
    phrases_from: str | None = _setting(None, "Reuse the phrases of this release or link.")

    measures: Measures = _setting(list(MEASURES), "Measures to compute.", min_length=1)
    matrices: Measures = _setting(
        ["term", "author", "author_tf", "wang"],
        "Measures to publish as full matrices too, or none.",
    )
    top_k: int = _setting(100, "Neighbours to keep for each subreddit.", ge=1)
    min_shared_authors: int = _setting(
        3, "Authors that two subreddits must share to be neighbours by authors.", ge=0
    )
    relevancy_visits: Literal["authors", "comments"] = _setting(
        "authors", "Whether relevancy counts each author once, or each comment."
    )
    similarity_threshold: float = _setting(
        0.0, "0 is exact. Above 0, DIMSUM sampling finds the cosines over this.", ge=0, le=1
    )
    lsa_dimensions: int = _setting(
        200, "Dimensions that term_lsa and author_lsa keep.", ge=1, le=1000
    )
    blend_names: bool = _setting(
        True, "Let subreddits' names count in blend, where text or authors agree."
    )

    weekly: bool = _setting(True, "Compute the weekly series.")
    weekly_top_n: int = _setting(2000, "Subreddits to use in each week.", ge=1)
    weekly_vectors: bool = _setting(False, "Publish weekly TF-IDF tables, which are huge.")
    panel_by: Unit | None = _setting(
        None, "Publish every pair of included_subreddits by week, month, quarter or year."
    )
    analysis: bool = _setting(True, "Add clusters, a map and other analysis tables.")
    cluster_method: Literal["kmeans", "hdbscan", "affinity"] = _setting(
        "kmeans", "How clusters are found: k-means, HDBSCAN or affinity propagation."
    )
    publish_author_vectors: bool = _setting(
        False, "Publish author TF-IDF tables, under keyed pseudonyms."
    )
    name: str = _setting(
        "latest",
        "Publish under this name instead of `latest`. Letters, digits, - and _.",
        pattern=LINK_NAME,
    )
    take_over: bool = _setting(
        False, "Publish under that name even if another home has been using it."
    )

    creator: str | None = _setting(None, "Who made the data set: Family, Given; Family, Given.")
    license: str | None = _setting(None, "The data set's licence, as an SPDX id: CC-BY-4.0.")
    doi: str | None = _setting(None, "A DOI reserved for the data set: 10.5281/zenodo.1234567.")

    @field_validator("*", mode="before")
    @classmethod
    def _no_guessing(cls, value: Any, info: ValidationInfo) -> Any:
        """Left alone, pydantic reads `true` as 1, and a number as a date in Unix time."""
        kind = cls.model_fields[str(info.field_name)].annotation
        if isinstance(value, bool) and kind is not bool:
            raise ValueError("it is not a yes-or-no setting")
        if kind == date | None and value is not None:
            return date.fromisoformat(str(value).strip())
        return value

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.from_date and self.to_date and self.from_date > self.to_date:
            raise ValueError(f"from_date {self.from_date} is after to_date {self.to_date}")
        if self.max_df is not None and self.max_df < self.min_df:
            raise ValueError(f"max_df {self.max_df} is below min_df {self.min_df}")
        if self.panel_by and not self.included_subreddits:
            raise ValueError("panel_by needs a cohort, so give included_subreddits too")
        if self.relearn_phrases and self.phrases_from:
            raise ValueError("choose relearn_phrases or phrases_from, not both")
        if self.name == "releases":
            raise ValueError("name cannot be 'releases', which is the folder of releases")
        return self


SHAPING = tuple(name for name in Settings.model_fields if name not in PLACES + DEPOSIT + PER_RUN)


def flag_help(name: str) -> str:
    field = Settings.model_fields[name]
    if field.default_factory or field.default is None:
        return str(field.description)
    default = ",".join(field.default) if isinstance(field.default, list) else field.default
    return f"{field.description} Default: {default}."


def _read_config(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig")) if file.exists() else {}
    except (OSError, ValueError) as error:
        raise SubsimError(f"Cannot read {file.absolute()} as UTF-8 TOML: {error}") from None


def _meant(key: str) -> str | None:
    bare = re.sub(r"^spark_(?=master)|_(dir|folder|path|file)$", "", key.lower())
    near = difflib.get_close_matches(bare, Settings.model_fields, n=1, cutoff=NEAR_MISS)
    return near[0] if near else None


def settings_in_environment() -> dict[str, str]:
    """Other programs' SUBSIM_ variables are ignored, but a misspelt setting is refused."""
    found = {}
    for variable, value in os.environ.items():
        key = variable.removeprefix("SUBSIM_").lower()
        if not (variable.startswith("SUBSIM_") and value):
            continue
        if key in Settings.model_fields:
            found[key] = value
        elif not OF_A_SERVICE.search(key) and (meant := _meant(key)):
            raise SubsimError(
                f"The variable {variable} is not a setting; did you mean SUBSIM_{meant.upper()}?"
            )
    return found


def load_settings(**given: Any) -> Settings:
    """Settings from `given`, then SUBSIM_ variables, then ./subsim.toml, then the defaults."""
    return parse_settings(_read_config(CONFIG_FILE) | settings_in_environment() | given)


def parse_settings(values: dict[str, Any]) -> Settings:
    try:
        return Settings(**values)
    except ValidationError as error:
        first = error.errors()[0]
        if not first["loc"]:
            raise SubsimError(f"Bad settings: {first['ctx']['error']}.") from None
        key = str(first["loc"][0])
        if first["type"] == "extra_forbidden":
            hint = f"; did you mean {meant}?" if (meant := _meant(key)) else "."
            raise SubsimError(f"{key!r} is not a setting{hint}") from None
        why = first["msg"].removeprefix("Value error, ")
        if key.endswith("_date"):
            why = "write it as YYYY-MM-DD"
        elif first["type"] == "string_pattern_mismatch":
            why = "use up to 64 of a to z, digits, - and _, starting with a letter or a digit"
        raise SubsimError(f"Bad value {first['input']!r} for {key}: {why}.") from None


def deployed_settings(home: Path) -> Settings | None:
    """The settings that this home's Airflow was set up with, if it has one."""
    file = home / AIRFLOW_FOLDER / SAVED_SETTINGS
    if not file.exists():
        return None
    saved = parse_settings(json.loads(file.read_bytes()))
    former, here = saved.home.resolve(), home.resolve()
    if former == here:
        return saved
    paths = {name: value for name, value in saved if isinstance(value, Path)}
    return saved.model_copy(
        update={name: relocated(path.resolve(), former, here) for name, path in paths.items()}
    )


def watched_folder(settings: Settings) -> tuple[Path, ...]:
    """The default folder may not exist yet; one that was named must."""
    unmade = settings.dumps == settings.home / "dumps" and not settings.dumps.exists()
    return () if unmade else (settings.dumps,)
