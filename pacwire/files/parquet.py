"""Reads a Parquet file, or a folder of them as Spark and Arrow write it."""

from pathlib import Path

import pandas as pd
import pyarrow as pa

from pacwire.errors import InputError
from pacwire.files.cells import check_size
from pacwire.files.size_limit import scaled
from pacwire.files.text import LARGEST_FILE, read_bytes, suffix_of

PARQUET = (".parquet", ".pq")
# By default, pandas reads whole numbers beside a null as floats, which rounds large ids.
_NULLABLE_INTEGERS = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}


def is_parquet(path: Path) -> bool:
    return path.is_dir() or suffix_of(path) in PARQUET


def read_parquet(path: Path) -> pd.DataFrame:
    """The table with its own types. A folder's partitions, such as `site=north`, are columns."""
    try:
        table = _read_folder(path) if path.is_dir() else _read_file(path)
        return table.to_pandas(types_mapper=_NULLABLE_INTEGERS.get)
    except (pa.ArrowException, OSError) as error:
        kind = "folder" if path.is_dir() else "file"
        raise InputError(f"{path} is not a readable Parquet {kind}: {error}") from None


def _read_file(path: Path) -> pa.Table:
    import pyarrow.parquet as pq

    file = pq.ParquetFile(pa.BufferReader(read_bytes(path)))
    check_size(path, file.metadata.num_rows * file.metadata.num_columns)
    return file.read()


def _read_folder(path: Path) -> pa.Table:
    import pyarrow.dataset as ds

    if not any(file.suffix.lower() in PARQUET for file in path.rglob("*")):
        raise InputError(f"{path} is a folder with no Parquet files in it. Name the file to read.")
    folder = ds.dataset(path, format="parquet", partitioning="hive")
    if sum(Path(file).stat().st_size for file in folder.files) > scaled(LARGEST_FILE):
        raise InputError(f"{path} is larger than the limit of {scaled(LARGEST_FILE) // 10**6} MB.")
    # Arrow would keep only the columns of the first file.
    schemas = [folder.schema, *(part.physical_schema for part in folder.get_fragments())]
    schema = pa.unify_schemas(schemas, promote_options="permissive")
    check_size(path, folder.count_rows() * len(schema))
    return ds.dataset(path, schema, format="parquet", partitioning="hive").to_table()
