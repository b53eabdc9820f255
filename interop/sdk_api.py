"""Holds a chat with `chatbot-client serve` through OpenAI's SDK. The arguments are the base URL and the key."""

import sys
from typing import Any

import openai

WEATHER: Any = {
    "type": "function",
    "function": {"name": "weather", "parameters": {"type": "object", "properties": {"city": {"type": "string"}}}},
}


def chat(client: openai.OpenAI) -> None:
    messages: list[Any] = [{"role": "user", "content": "Hi"}]
    first = client.chat.completions.create(model="tutor", messages=messages)
    assert first.choices[0].message.content == "Hello there", first
    assert first.choices[0].finish_reason == "stop", first
    assert first.usage and first.usage.total_tokens == 18, first

    messages += [first.choices[0].message, {"role": "user", "content": "Weather?"}]
    with client.chat.completions.stream(model="tutor", messages=messages, tools=[WEATHER]) as stream:
        choice = stream.get_final_completion().choices[0]
    assert choice.finish_reason == "tool_calls", choice
    [call] = choice.message.tool_calls or []
    assert "Oslo" in call.function.arguments, call

    messages += [choice.message, {"role": "tool", "tool_call_id": call.id, "content": "rain"}]
    *chunks, last = client.chat.completions.create(
        model="tutor", messages=messages, tools=[WEATHER], stream=True, stream_options={"include_usage": True}
    )
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == "It rains", chunks
    assert last.usage and last.usage.completion_tokens == 7, last


def failure_of(client: openai.OpenAI) -> openai.APIStatusError:
    try:
        client.chat.completions.create(model="small", messages=[{"role": "user", "content": "x"}], store=False)
    except openai.APIStatusError as error:
        return error
    raise AssertionError("the request was answered")


def main() -> None:
    client = openai.OpenAI(base_url=sys.argv[1], api_key=sys.argv[2], _strict_response_validation=True)
    assert "tutor" in [model.id for model in client.models.list()]
    chat(client)
    assert "no good" in failure_of(client).message
    assert isinstance(failure_of(client.with_options(api_key="wrong")), openai.AuthenticationError)


main()
