"""The sources file, which says who can be asked for labels and what an answer costs.

    [[source]]
    name = "expert"
    price = 2.0
    trusted = true

docs/labelling-jobs.md gives the format.
"""

import math
import os
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from pacwire.errors import InputError, some_of, suggest
from pacwire.files.spellings import loose_key
from pacwire.files.text import fold
from pacwire.files.toml_file import read_toml

CROWD = "crowd"
"""The source of this name stands for every worker whom no other source names."""
MILLIONTHS = 10**6
HIGHEST_PRICE = 10**6
_JUDGE_KEYS = {"model", "prompt", "key_variable", "concurrency", "timeout", "retries", "max_tokens"}


class AnswerSource(BaseModel):
    """One `[[source]]` table: a named worker, the crowd or, with a `url`, an LLM judge."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, strict=True, allow_inf_nan=False, str_strip_whitespace=True
    )

    name: str = Field(min_length=1)
    price: float = Field(ge=0, le=HIGHEST_PRICE)
    trusted: bool = False
    url: str | None = None
    model: str | None = None
    prompt: str | None = None
    key_variable: str | None = None
    concurrency: int = Field(default=4, ge=1, le=256)
    timeout: float = Field(default=60.0, gt=0)
    retries: int = Field(default=4, ge=0, le=20)
    max_tokens: int | None = Field(default=None, ge=1)

    @property
    def is_judge(self) -> bool:
        return self.url is not None

    @property
    def is_crowd(self) -> bool:
        return fold(self.name) == CROWD

    @property
    def millionths(self) -> int:
        """The price in whole millionths, rounded up so that a budget is never passed."""
        return math.ceil(Decimal(str(self.price)) * MILLIONTHS)

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("write an address such as http://localhost:8080/v1")
        if parts.username or parts.password or parts.query:
            raise ValueError("leave out any password or query; name a key with key_variable")
        return url

    @field_validator("key_variable")
    @classmethod
    def _check_key_variable(cls, name: str | None) -> str | None:
        # Capitals only, because a key that was pasted here by mistake would be stored and printed.
        if name is not None and not (name.isidentifier() and name.isupper()):
            raise ValueError("give the name of an environment variable, in capitals, not the key")
        return name

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if self.is_judge and not (self.model and self.prompt):
            raise ValueError("a source with a url also needs a model and a prompt")
        if not self.is_judge and (stray := sorted(self.model_fields_set & _JUDGE_KEYS)):
            raise ValueError(f"only a source with a url takes {some_of(stray)}")
        if self.is_crowd and (self.trusted or self.is_judge):
            raise ValueError(f"{CROWD!r} stands for all unnamed workers, so choose another name")
        return self


class AnswerSources(tuple[AnswerSource, ...]):
    """The sources of one file, in its order. No two share a name, and at most one is trusted."""

    @property
    def trusted(self) -> AnswerSource | None:
        return next((source for source in self if source.trusted), None)

    @property
    def crowd(self) -> AnswerSource | None:
        return next((source for source in self if source.is_crowd), None)

    def of_worker(self, worker: object) -> AnswerSource | None:
        """The source that names this worker, in any letter case. Otherwise the crowd, or None."""
        name = loose_key(str(worker))
        return next((source for source in self if loose_key(source.name) == name), self.crowd)

    def to_tables(self) -> list[dict[str, Any]]:
        """The sources as plain data, which `check_sources` reads."""
        return [source.model_dump(exclude_defaults=True) for source in self]


SourcesLike = str | os.PathLike[str] | Iterable[Mapping[str, Any]]

DEFAULT_SOURCES = AnswerSources([AnswerSource(name="expert", price=1.0, trusted=True)])


def read_sources(sources: SourcesLike) -> AnswerSources:
    """Read a sources file, or a list of dictionaries with the same keys."""
    if not isinstance(sources, str | os.PathLike):
        return check_sources(sources, "sources")
    name = os.fspath(sources)
    document = read_toml(name, "a TOML file of sources")
    tables = document.pop("source", None)
    if not isinstance(tables, list):
        raise InputError(f"{name} needs a [[source]] table, in double brackets, for each source.")
    if document:
        raise InputError(f"{name} has {some_of(document)} outside its [[source]] tables.")
    return check_sources(tables, name)


def check_sources(tables: Iterable[Mapping[str, Any]], where: str) -> AnswerSources:
    """Check `[[source]]` tables. A message names the table and the key, but never the value."""
    sources = AnswerSources(
        _check_source(table, f"{where}, source {number}") for number, table in enumerate(tables, 1)
    )
    if not sources:
        raise InputError(f"{where} lists no source.")
    names = [loose_key(source.name) for source in sources]
    if repeated := sorted({name for name in names if names.count(name) > 1}):
        raise InputError(f"{where} has more than one source named {some_of(repeated)}.")
    if len(trusted := [source.name for source in sources if source.trusted]) > 1:
        raise InputError(f"{where} trusts {some_of(trusted)}. Only one source can be trusted.")
    return sources


def _check_source(table: Mapping[str, Any], where: str) -> AnswerSource:
    if not isinstance(table, Mapping):
        raise InputError(f"{where} must be a table with a name and a price.")
    for key in table:
        if key not in AnswerSource.model_fields:
            hint = suggest(str(key), AnswerSource.model_fields)
            raise InputError(f"{where} has an unknown key, {key!r}. {hint}")
    try:
        return AnswerSource.model_validate(dict(table))
    except ValidationError as error:
        fault = error.errors()[0]
    if fault["type"] == "missing":
        raise InputError(f"{where} needs a {fault['loc'][0]}.")
    place = ", ".join([where, *map(str, fault["loc"])])
    cause = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    raise InputError(f"{place}: {cause}.")
