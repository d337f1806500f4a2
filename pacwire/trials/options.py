"""The flat `[options]` table, checked against the classes that the protocols declare."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pydantic_core import to_jsonable_python

from pacwire.center.registry import ProtocolSpec, every_bundled
from pacwire.protocol import ProtocolOptions
from pacwire.protocol.options import ConfigModel, Options
from pacwire.runtime.fingerprint import users_text
from pacwire.trials.families import Family


def declared_by(entries: Iterable[ProtocolSpec]) -> list[type[ProtocolOptions]]:
    return list(dict.fromkeys(entry.options for entry in entries if entry.options))


def known_options(entries: Iterable[ProtocolSpec]) -> set[str]:
    classes: list[type[ConfigModel]] = [Options, *declared_by([*every_bundled(), *entries])]
    return {name for each in classes for name in each.model_fields}


def check_options(given: Mapping[str, Any], entries: Iterable[ProtocolSpec]) -> Options:
    """Every option, with defaults filled in. Where names clash, these protocols' meaning wins."""
    entries = list(entries)
    users = declared_by(entry for entry in entries if not entry.is_bundled)
    claimed = {name for each in users for name in each.model_fields} - set(Options.model_fields)
    unclaimed = {key: value for key, value in given.items() if key not in claimed}
    values = _checked(Options, given)
    for declared in declared_by(every_bundled()):
        values |= _checked(declared, unclaimed)
    for declared in declared_by(entries):
        values |= _checked(declared, given)
    return Options.model_construct(**values)


def as_seen_by(entry: ProtocolSpec, options: Options, given: Mapping[str, Any]) -> Options:
    """Two users' protocols may give one name different defaults."""
    return options.model_copy(update=_checked(entry.options, given) if entry.options else {})


def _checked(declared: type[ProtocolOptions], given: Mapping[str, Any]) -> dict[str, Any]:
    return dict(declared.model_validate({k: given[k] for k in declared.model_fields if k in given}))


def default_options(entries: Iterable[ProtocolSpec], given: Mapping[str, Any]) -> dict[str, Any]:
    """Each option's default. If these protocols dispute it, no value that is given equals it."""
    own = declared_by(entries)
    defaults = defaults_of(Options)
    for declared in [*declared_by(every_bundled()), *own]:
        defaults |= defaults_of(declared)
    disputed = {k for each in own for k, value in defaults_of(each).items() if value != defaults[k]}
    return defaults | dict.fromkeys(disputed & given.keys(), ...)


def defaults_of(section: type[ConfigModel]) -> dict[str, Any]:
    return {
        name: to_jsonable_python(field.get_default(call_default_factory=True))
        for name, field in section.model_fields.items()
        if not field.is_required()
    }


def unread(
    given: Mapping[str, Any], entries: Iterable[ProtocolSpec], family: Family
) -> Iterator[str]:
    """A note on each of these options that no chosen protocol reads."""
    entries = list(entries)
    read = {name for each in (family.options, *declared_by(entries)) for name in each.model_fields}
    # A user's protocol may read what it does not declare, but then its code names the option.
    texts = [users_text(entry.function) for entry in entries if not entry.is_bundled]
    keys = [key for key in given if key != "custom" and key not in read]
    for key in [*keys, *(f"custom.{key}" for key in given.get("custom", ()))]:
        word = re.escape(key.removeprefix("custom.").encode())
        if not any(not text or re.search(rb"(?<!\w)%b(?!\w)" % word, text) for text in texts):
            yield f"No chosen protocol reads options.{key}, so it changes nothing."
