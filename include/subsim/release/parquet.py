"""How a published table is written as Parquet, so that a reader can find a few rows quickly."""

from typing import Any

from subsim.release.contracts import CONTRACTS

ROW_GROUP = 16_384
SORTED_ROW_GROUP = 2 * ROW_GROUP  # a look-up reads only one, so a short footer matters more
SORTED_BY = b"sorted_by"  # in a file's metadata: the text column by which all its rows are sorted


def writer_options(table: str, columns: list[str]) -> dict[str, Any]:
    """Dictionaries and statistics pay for all but the columns whose values rarely repeat."""
    varied = {"term", "pseudonym", "score", "tf_idf"} - {CONTRACTS[table].key[0]}
    repeating = [column for column in columns if column not in varied]
    return {"compression": "zstd", "use_dictionary": repeating, "write_statistics": repeating}
