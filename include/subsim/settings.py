"""Every setting, declared once: a key in subsim.toml, a SUBSIM_ variable, a flag, a DAG param."""

import difflib
import json
import os
import tomllib
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    NoDecode,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
)

from subsim.errors import SubsimError
from subsim.relocation import relocated

Measure = Literal[
    "term", "author", "author_tf", "wang", "jaccard", "relevancy", "term_lsa", "author_lsa", "blend"
]
MEASURES: tuple[Measure, ...] = get_args(Measure)
CONFIG_FILE = Path("subsim.toml")
AIRFLOW_FOLDER, SAVED_SETTINGS = "airflow", "settings.json"  # in a home; in that folder
LINK_NAME = r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$"


def _split(value: Any) -> Any:
    text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    return [part for part in text.lower().replace(",", " ").split() if part != "none"]


def _in_order(chosen: list[Measure]) -> list[Measure]:
    return [measure for measure in MEASURES if measure in chosen]


Measures = Annotated[list[Measure], NoDecode, BeforeValidator(_split), AfterValidator(_in_order)]
Location = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]

# These say where and how a run happens. Every other setting shapes the release.
PLACES = ("home", "dumps", "output", "master")
PER_RUN = ("name", "take_over", "relearn_phrases", "phrases_from")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="SUBSIM_", env_ignore_empty=True, extra="forbid", frozen=True
    )

    home: Location = Field(Path("subsim-home"), description="Private working store.")
    dumps: Location = Field(
        default_factory=lambda given: given["home"] / "dumps",
        description="Watched folder of dumps. Default: <home>/dumps.",
    )
    output: Location = Field(
        default_factory=lambda given: given["home"] / "published",
        description="Shared directory of releases. Default: <home>/published.",
    )
    master: str = Field("local[*]", description="Spark master; executors must see home and dumps.")

    top_n: int = Field(10_000, ge=1, description="Subreddits to include, by comment count.")
    included_subreddits: Location | None = Field(
        None, description="File of subreddits, one a line; replaces top_n and min_comments."
    )
    min_comments: int = Field(10, ge=1, description="Leave out subreddits with fewer comments.")
    min_authors: int = Field(0, ge=0, description="Leave out subreddits with fewer known authors.")
    from_date: date | None = Field(None, description="First UTC day, as YYYY-MM-DD.")
    to_date: date | None = Field(None, description="Last UTC day, as YYYY-MM-DD.")
    exclude_nsfw: bool = Field(False, description="Leave out the subreddits that are marked adult.")
    excluded_authors: Location | None = Field(
        None, description="File of authors whose comments give no terms and no authorship."
    )
    min_speakers: int = Field(
        5, ge=1, description="Keep terms and phrases that at least so many different people used."
    )
    min_df: int = Field(2, ge=1, description="Keep features found in at least so many subreddits.")
    max_df: int | None = Field(
        None, ge=1, description="Keep features found in at most so many subreddits."
    )

    phrase_sample: float = Field(0.1, gt=0, le=1, description="Share of comments in pass 1.")
    phrase_min_pmi: float = Field(3.0, allow_inf_nan=False, description="Least PMI of a phrase.")
    phrase_min_count: int | None = Field(
        None, ge=1, description="Least count of a phrase. Default: 10 to 3500, by sample size."
    )
    relearn_phrases: bool = Field(False, description="Learn the phrase list again in this run.")
    phrases_from: str | None = Field(None, description="Take this release's phrase list.")

    measures: Measures = Field(list(MEASURES), min_length=1, description="Measures to compute.")
    matrices: Measures = Field(
        ["term", "author", "author_tf", "wang"],
        description="Those of the measures that are also published as full matrices, or none.",
    )
    top_k: int = Field(100, ge=1, description="Neighbours per subreddit.")
    min_shared_authors: int = Field(
        3, ge=0, description="Least shared authors of a neighbour by an author measure."
    )
    relevancy_visits: Literal["authors", "comments"] = Field(
        "authors", description="What relevancy counts as a visit."
    )
    similarity_threshold: float = Field(
        0.0, ge=0, le=1, description="0 is exact; above 0, DIMSUM finds the cosines that reach it."
    )
    lsa_dimensions: int = Field(
        200, ge=1, le=1000, description="Dimensions that term_lsa and author_lsa keep."
    )
    blend_names: bool = Field(
        True, description="Let subreddits' names count in blend, where text or authors agree."
    )

    weekly: bool = Field(True, description="Compute the weekly series.")
    weekly_top_n: int = Field(2000, ge=1, description="Subreddits in each week.")
    weekly_vectors: bool = Field(False, description="Publish weekly TF-IDF tables, which are huge.")
    analysis: bool = Field(True, description="Clusters, density, map, disagreement, reliability.")
    cluster_method: Literal["kmeans", "hdbscan", "affinity"] = Field(
        "kmeans", description="How clusters are found: k-means, HDBSCAN or affinity propagation."
    )
    publish_author_vectors: bool = Field(
        False, description="Publish author TF-IDF tables, under keyed pseudonyms."
    )
    name: str = Field("latest", pattern=LINK_NAME, description="The link that this run moves.")
    take_over: bool = Field(
        False, description="Move that link even if it belongs to another home, and keep it."
    )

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
        if self.relearn_phrases and self.phrases_from:
            raise ValueError("choose relearn_phrases or phrases_from, not both")
        if self.name == "releases":
            raise ValueError("name cannot be 'releases', which is the folder of releases")
        return self

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return init_settings, env_settings, InitSettingsSource(settings_cls, _read_config())


SHAPING = tuple(name for name in Settings.model_fields if name not in PLACES + PER_RUN)


def _read_config() -> dict[str, Any]:
    if not CONFIG_FILE.exists():
        return {}
    try:
        return tomllib.loads(CONFIG_FILE.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise SubsimError(f"Cannot read {CONFIG_FILE.absolute()} as UTF-8 TOML: {error}") from None


def _unknown(key: str, shown: str) -> str:
    near = difflib.get_close_matches(key.lower(), Settings.model_fields, n=1)
    return f"{shown} is not a setting" + (f"; did you mean {near[0]}?" if near else ".")


def load_settings(**given: Any) -> Settings:
    """Settings from `given`, then SUBSIM_ variables, then ./subsim.toml, then the defaults."""
    for variable in os.environ:
        key = variable.removeprefix("SUBSIM_").lower()
        ours = variable.startswith("SUBSIM_") and not key.startswith("test_")
        if ours and key not in Settings.model_fields:
            raise SubsimError(_unknown(key, f"The variable {variable}"))
    try:
        return Settings(**given)
    except ValidationError as error:
        first = error.errors()[0]
        if not first["loc"]:
            raise SubsimError(f"Bad settings: {first['ctx']['error']}.") from None
        key = str(first["loc"][0])
        if first["type"] == "extra_forbidden":
            raise SubsimError(_unknown(key, repr(key))) from None
        why = "write it as YYYY-MM-DD" if key.endswith("_date") else first["msg"]
        why = why.removeprefix("Value error, ")
        raise SubsimError(f"Bad value {first['input']!r} for {key}: {why}.") from None


def deployed_settings(home: Path) -> Settings | None:
    """The settings that this home's Airflow was set up with, if it has one."""
    file = home / AIRFLOW_FOLDER / SAVED_SETTINGS
    if not file.exists():
        return None
    saved = load_settings(**json.loads(file.read_bytes()))
    former, here = saved.home.resolve(), home.resolve()
    if former == here:
        return saved
    paths = {name: value for name, value in saved if isinstance(value, Path)}
    return saved.model_copy(
        update={name: relocated(path.resolve(), former, here) for name, path in paths.items()}
    )
