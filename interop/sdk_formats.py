"""Checks exchanges with the scripted provider against the official SDKs of OpenAI, Anthropic and OpenRouter.

Each line of input is `{api, request, beta, response?, expected?}`, and is answered with `{fault}`. The request must fit
the SDK's type for it, with no unknown key. The SDK must read the response, with validation on, to the expected text,
calls, searches and citations. No request leaves this process.
"""

import collections.abc
import email
import functools
import json
import sys
import types
from typing import Any, Literal, NotRequired, Required, Union, get_args, get_origin

import anthropic
import httpx2
import openai
from anthropic.types import message_create_params
from anthropic.types.beta import message_create_params as beta_create_params
from openai.types.audio import transcription_create_params
from openai.types.chat import completion_create_params
from openai.types.responses import response_create_params
from typing_extensions import get_type_hints, is_typeddict

LISTS = (list, collections.abc.Iterable, collections.abc.Sequence)


@functools.cache
def fields_of(kind: Any) -> dict[str, Any]:
    return get_type_hints(kind, include_extras=True)


def misfit_of_object(value: Any, kind: Any, place: str) -> str | None:
    if not isinstance(value, dict):
        return f"{place} is no object"
    fields = fields_of(kind)
    for name, field in fields.items():
        if get_origin(field) is Required and name not in value:
            return f"{place} lacks {name}"
    for name, inner in value.items():
        fault = misfit(inner, fields[name], f"{place}.{name}") if name in fields else f"{place}.{name} is unknown"
        if fault:
            return fault
    return None


def misfit(value: Any, kind: Any, place: str) -> str | None:
    """Why the value is not of that type. pydantic would let unknown keys and the items of an Iterable pass."""
    origin = get_origin(kind)
    arguments = get_args(kind)
    if origin in (Required, NotRequired) or hasattr(kind, "__metadata__"):
        return misfit(value, arguments[0], place)
    if is_typeddict(kind):
        return misfit_of_object(value, kind, place)
    if origin in (Union, types.UnionType):
        faults = [misfit(value, variant, place) for variant in arguments]
        return None if None in faults else max(map(str, faults), key=lambda fault: fault.count("."))
    if origin is Literal:
        return None if value in arguments else f"{place} cannot be {value!r}"
    if isinstance(value, list) and (origin in LISTS or "SequenceNotStr" in str(origin)):
        faults = [misfit(item, arguments[0], f"{place}.{number}") for number, item in enumerate(value)]
        return next(filter(None, faults), None)

    plain = {float: (int, float)}.get(kind, origin or kind)
    fits = isinstance(plain, tuple | type) and plain not in LISTS and type(value) in as_tuple(plain)
    return None if fits or kind is object else f"{place} is no {kind}"


def as_tuple(kinds: Any) -> Any:
    return kinds if isinstance(kinds, tuple) else (kinds,)


def request_type(exchange: dict[str, Any]) -> Any:
    if exchange["api"] == "chat":
        return completion_create_params.CompletionCreateParams
    if exchange["api"] == "responses":
        return response_create_params.ResponseCreateParams
    return beta_create_params.MessageCreateParams if exchange["beta"] else message_create_params.MessageCreateParams


def client_options(response: str) -> dict[str, Any]:
    kind = "application/json" if response.startswith("{") else "text/event-stream"
    transport = httpx2.MockTransport(lambda _: httpx2.Response(200, text=response, headers={"content-type": kind}))
    return {"api_key": "k", "http_client": httpx2.Client(transport=transport), "_strict_response_validation": True}


def read_with_openai(body: str) -> dict[str, Any]:
    responses = openai.OpenAI(**client_options(body)).responses
    if body.startswith("{"):
        response: Any = responses.create(model="m", input="")
    else:
        with responses.stream(model="m", input="") as stream:
            events: list[Any] = list(stream)
        response = events[-1].response
        deltas = [event.delta for event in events if event.type == "response.output_text.delta"]
        assert "".join(deltas) == response.output_text, "the deltas differ from the whole"

    calls = [item for item in response.output if item.type == "function_call"]
    searches = [item.action for item in response.output if item.type == "web_search_call"]
    parts = [part for item in response.output if item.type == "message" for part in item.content]
    return {
        "text": response.output_text,
        "queries": [query for search in searches for query in search.queries],
        "found": [source.url for search in searches for source in search.sources],
        "cited": [cited.url for part in parts for cited in part.annotations],
        "calls": [[call.call_id, call.name, json.loads(call.arguments or "{}")] for call in calls],
    }


def read_with_anthropic(body: str) -> dict[str, Any]:
    messages = anthropic.Anthropic(**client_options(body)).messages
    if body.startswith("{"):
        message: Any = messages.create(model="m", max_tokens=9, messages=[])
    else:
        with messages.stream(model="m", max_tokens=9, messages=[]) as stream:
            message = stream.get_final_message()
    texts = [block for block in message.content if block.type == "text"]
    results = [block for block in message.content if block.type == "web_search_tool_result"]
    return {
        "text": "".join(block.text for block in texts),
        "queries": [block.input["query"] for block in message.content if block.type == "server_tool_use"],
        "found": [page.url for block in results for page in block.content],
        "cited": [cited.url for block in texts for cited in block.citations or []],
        "calls": [[block.id, block.name, block.input] for block in message.content if block.type == "tool_use"],
    }


def fault_in_transcription(exchange: dict[str, Any]) -> str | None:
    form = email.message_from_bytes(
        f"Content-Type: {exchange['contentType']}\r\n\r\n{exchange['request']}".encode("latin1")
    )
    fields: dict[Any, Any] = {}
    for part in list(form.walk())[1:]:
        content = part.get_payload(decode=True) if part.get_filename() else part.get_payload()
        fields[part.get_param("name", header="content-disposition")] = content

    fault = misfit(fields, transcription_create_params.TranscriptionCreateParamsNonStreaming, "request")
    if fault:
        return fault
    heard = openai.OpenAI(**client_options(exchange["response"])).audio.transcriptions.create(**fields).text
    return None if heard == exchange["expected"] else f"the SDK heard {heard}"


def fault_in_openrouters_search(exchange: dict[str, Any]) -> str | None:
    from openrouter import components  # It takes seconds to load, and few tests need it.

    components.ChatRequest.model_validate(exchange["request"])
    tool = exchange["request"]["tools"][-1]
    if components.OpenRouterWebSearchServerTool.model_validate(tool).model_dump() != tool:
        return f"the SDK drops a part of {tool}"
    if searches := (exchange["usage"] or {}).get("server_tool_use_details"):
        read: Any = components.ChatUsage.model_validate(exchange["usage"]).server_tool_use_details
        return None if read.web_search_requests == searches["web_search_requests"] else f"the SDK read {read}"
    return None


def fault_in(exchange: dict[str, Any]) -> str | None:
    if exchange["api"] == "transcription":
        return fault_in_transcription(exchange)
    if exchange["api"] == "openrouter":
        return fault_in_openrouters_search(exchange)
    if exchange["api"] == "anthropic":
        # The SDK has dropped these with Claude 5.5. Earlier models, and other servers of this format, take them.
        for name in ("temperature", "top_p", "top_k"):
            exchange["request"].pop(name, None)

    fault = misfit(exchange["request"], request_type(exchange), "request")
    if fault or "expected" not in exchange:
        return fault

    read = read_with_openai if exchange["api"] == "responses" else read_with_anthropic
    found = read(exchange["response"])
    return None if found == exchange["expected"] else f"the SDK read {found}, not {exchange['expected']}"


def main() -> None:
    for line in sys.stdin:
        try:
            fault = fault_in(json.loads(line))
        except (openai.OpenAIError, anthropic.AnthropicError, AssertionError, ValueError) as error:
            fault = f"{error!r}: {error.__cause__}"
        print(json.dumps({"fault": fault}), flush=True)


main()
