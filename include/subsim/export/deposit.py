"""Who made a release, its licence and its DOI, as archives and citation tools read them."""

import json
import re
from dataclasses import dataclass
from typing import Any, Self

from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression

from subsim.errors import SubsimError
from subsim.release.layout import Manifest
from subsim.release.methods import citation, title
from subsim.settings import Settings


def _license(typed: str) -> str:
    try:
        return canonicalize_license_expression("-".join(typed.split()))
    except InvalidLicenseExpression:
        raise SubsimError(
            f"Bad value {typed!r} for license: give its SPDX id, such as CC-BY-4.0 or CC0-1.0."
        ) from None


def _doi(typed: str) -> str:
    if not (found := re.fullmatch(r"(?i)(?:doi: *|\S*doi\.org/)?(10\.\d{4,9}/\S+)", typed.strip())):
        raise SubsimError(f"Bad value {typed!r} for doi: write it like 10.5281/zenodo.1234567.")
    return found[1]


def _author(creator: str) -> dict[str, str]:
    if creator.startswith("{"):  # as in BibTeX, an organisation
        return {"name": creator.strip("{}")}
    family, _, given = map(str.strip, creator.partition(","))
    return {"family-names": family, "given-names": given} if given else {"name": family}


@dataclass(frozen=True)
class Deposit:
    creators: list[str]
    license: str | None
    doi: str | None

    @classmethod
    def of(cls, settings: Settings) -> Self:
        creators = (" ".join(name.split()) for name in (settings.creator or "").split(";"))
        return cls(
            list(dict.fromkeys(filter(None, creators))),
            _license(settings.license) if settings.license else None,
            _doi(settings.doi) if settings.doi else None,
        )

    def citation_file(self, manifest: Manifest) -> str:
        """CITATION.cff. Each value is written as JSON, which is also YAML."""
        fields = {
            "cff-version": "1.2.0",
            "message": "If you use this data set, please cite it as below.",
            "type": "dataset",
            "title": title(manifest.provenance),
            "version": manifest.id,
            "authors": list(map(_author, self.creators or ["anonymous"])),
            "license": self.license,
            "doi": self.doi,
        }
        given = {
            key: json.dumps(value, ensure_ascii=False) for key, value in fields.items() if value
        }
        return "".join(f"{key}: {value}\n" for key, value in given.items())

    def citation(self, manifest: Manifest) -> str:
        creators = "; ".join(name.strip("{}") for name in self.creators).rstrip(".")
        parts = creators and f"{creators}.", citation(manifest.id, manifest.provenance)
        return " ".join(filter(None, [*parts, self.doi and f"https://doi.org/{self.doi}"]))

    def readme(self, published: str, manifest: Manifest) -> str:
        """The release's README, with the whole citation, and a word on what the archive is."""
        short = citation(manifest.id, manifest.provenance)
        return published.replace(short, self.citation(manifest)) + (
            "\n## This archive\n\nIt has the release's rows unchanged, with each table in one "
            "file. `manifest.json` lists these files, and gives the SHA-256 of the release's own "
            "manifest as `repacked_from`."
            + f" The data is under the licence {self.license}." * bool(self.license)
            + "\n"
        )

    def descriptor(self) -> dict[str, Any]:
        """The fields that datapackage.json gains."""
        fields = {
            "id": self.doi and f"https://doi.org/{self.doi}",
            "licenses": self.license and [{"name": self.license}],
            "contributors": [
                {"title": name.strip("{}"), "role": "author"} for name in self.creators
            ],
        }
        return {key: value for key, value in fields.items() if value}
