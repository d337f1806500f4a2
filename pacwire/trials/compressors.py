"""Compressors that a user gives as options: loaded, and named so that results can record them."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pacwire.center.federated.averaging.options import NamedCompressor
from pacwire.protocol.compression.compressors import Compressor
from pacwire.protocol.compression.updates import is_bundled
from pacwire.protocol.options import Options
from pacwire.runtime.fingerprint import state_of
from pacwire.runtime.user_code import load_object

KEYS = ("update", "downlink")


def load_compressors(given: Mapping[str, Any]) -> dict[str, Any]:
    """The same options. Whatever is not a compressor is left for their own check to refuse."""
    return {key: _loaded(value) if key in KEYS else value for key, value in given.items()}


def users_compressors(options: Options) -> list[Compressor]:
    return [value.compressor for _, value in options if isinstance(value, NamedCompressor)]


def _loaded(given: Any) -> Any:
    if isinstance(given, str) and ".py:" in given:
        given = load_object(given, "compressor")
    if isinstance(given, type):
        with suppress(TypeError):  # it needs arguments
            given = given()
    if isinstance(given, type) or not isinstance(given, Compressor):
        return given
    if is_bundled(given):
        return NamedCompressor(given, repr(given))
    state = given.__getstate__()
    digest = f" {state_of([state])[:12]}" if state else ""
    return NamedCompressor(given, type(given).__name__ + digest)
