"""Asks an LLM judge, at any OpenAI-compatible endpoint, for the answers that a batch awaits."""

import json
import os
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import islice
from typing import Any

from pacwire.errors import InputError, PacwireError, count_of
from pacwire.files.sources_file import AnswerSource
from pacwire.jobs.folder import JobFolder
from pacwire.jobs.journal import ReplyEntry
from pacwire.jobs.replies import write_messages

LONGEST_REPLY = 2_000  # characters that are kept
FAILURES_IN_AN_OUTAGE = 10  # in a row
NO_KEY = "none"  # Without any key, the client would send OPENAI_API_KEY to this address.
_CAUSES = {
    400: "the request was refused; check its model and max_tokens",
    401: "the key was refused",
    402: "the account has no credit",
    403: "the key may not use this model",
    404: "there is no such address or model",
    429: "the rate limit or the quota was reached; try a lower concurrency",
}

ShowProgress = Callable[[int, int], None]


@dataclass(frozen=True)
class _FailedRequest:
    """`cause` is in our own words, because a server's message may quote the key."""

    cause: str


def require_usable(judge: AnswerSource) -> None:
    """Check for the client and the key, before anything is ordered."""
    if find_spec("openai") is None:
        raise InputError(
            f"The source {judge.name!r} needs the openai client: pip install 'pacwire[judges]'."
        )
    _read_key(judge)


def ask_judge(
    folder: JobFolder, judge: AnswerSource, progress: ShowProgress | None, notes: list[str]
) -> None:
    """Ask for every awaited answer, and journal each reply as it comes.

    An item that fails on every try gets no answer, and costs nothing. But if the judge itself
    seems to be down, this raises, and the items are asked for again by the next call.
    """
    require_usable(judge)
    state = folder.state
    items = list(state.awaited[judge.name])
    unasked = iter(items)
    failures: dict[int, str] = {}  # since the last reply
    given_up: list[str] = []
    finished = 0

    def give_up_failures() -> None:
        for item in failures:
            folder.record(ReplyEntry(source=judge.name, item=item, text=None))
        given_up.extend(failures.values())
        failures.clear()

    with _open_client(judge) as client, ThreadPoolExecutor(judge.concurrency) as pool:
        running: dict[Future[str | _FailedRequest], int] = {}
        try:
            while True:
                # A request starts only when an earlier reply is safe, so a kill loses few.
                is_down = len(failures) >= FAILURES_IN_AN_OUTAGE
                for item in islice(unasked, 0 if is_down else judge.concurrency - len(running)):
                    row = state.items.iloc[item].to_dict()
                    messages = write_messages(judge.prompt or "", row, folder.settings.classes)
                    running[pool.submit(_request, client, judge, messages)] = item
                if progress:
                    progress(finished, len(items))
                if not running:
                    break
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    item, reply = running.pop(future), future.result()
                    finished += 1
                    if isinstance(reply, _FailedRequest):
                        failures[item] = reply.cause
                        continue
                    folder.record(ReplyEntry(source=judge.name, item=item, text=reply))
                    if not is_down:
                        give_up_failures()
        except KeyboardInterrupt:  # the requests under way will be billed, so keep their replies
            for future, item in running.items():
                if isinstance(reply := future.result(), str):
                    folder.record(ReplyEntry(source=judge.name, item=item, text=reply))
            raise

    if failures and (len(failures) >= FAILURES_IN_AN_OUTAGE or not state.bought[judge.name]):
        raise PacwireError(
            f"{judge.name!r} at {judge.url} is not answering: {list(failures.values())[-1]}. "
            "Every reply so far is kept. Run the command again to continue, or give "
            f"--close-batch {len(state.batches)} to go on without the missing answers."
        )
    give_up_failures()
    if given_up:
        notes.append(
            f"{judge.name!r} failed on {count_of(len(given_up), 'item')} ({given_up[-1]}). They "
            "are not charged, and will be labelled without it."
        )


def _read_key(judge: AnswerSource) -> str | None:
    if judge.key_variable is None:
        return None
    key = os.environ.get(judge.key_variable, "").strip()
    if not key:
        raise InputError(
            f"The source {judge.name!r} needs a key in the environment variable "
            f"{judge.key_variable}, which is not set."
        )
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"{judge.key_variable} has a character that cannot be part of a key.")
    return key


def _open_client(judge: AnswerSource) -> Any:
    import openai

    # An OpenAI account's ids are not sent here, and no item is sent on to another address.
    accounts: Any = dict.fromkeys(("OpenAI-Organization", "OpenAI-Project"), openai.Omit())
    return openai.OpenAI(
        base_url=judge.url,
        api_key=_read_key(judge) or NO_KEY,
        timeout=judge.timeout,
        max_retries=judge.retries,
        default_headers=accounts,
        http_client=openai.DefaultHttpxClient(follow_redirects=False),
    )


def _request(
    client: Any, judge: AnswerSource, messages: list[dict[str, str]]
) -> str | _FailedRequest:
    """The reply's text. The client retries, with pauses that grow or that the server asks for."""
    import openai

    limit = {"max_tokens": judge.max_tokens} if judge.max_tokens else {}
    try:
        response = client.chat.completions.with_raw_response.create(
            model=judge.model, messages=messages, **limit
        )
    except openai.APITimeoutError:
        return _FailedRequest(f"no reply came within {judge.timeout:g} s")
    except openai.APIStatusError as error:
        cause = _CAUSES.get(error.status_code, "the server reported an error")
        return _FailedRequest(f"status {error.status_code}, {cause}")
    except openai.APIError:
        return _FailedRequest("the connection failed")

    try:
        text = json.loads(response.content)["choices"][0]["message"].get("content") or ""
        text = text.encode(errors="replace").decode()
    except (AttributeError, LookupError, TypeError, ValueError):
        return _FailedRequest("its reply is not a chat completion; check its url")
    if key := _read_key(judge):
        text = text.replace(key, "[key]")
    return _shorten(text)


def _shorten(text: str) -> str:
    """A long reply keeps its start and its end. A model's reasoning is not kept."""
    text = text.rpartition("</think>")[2]
    half = LONGEST_REPLY // 2
    return text if len(text) <= LONGEST_REPLY else f"{text[:half]}\n...\n{text[-half:]}"
