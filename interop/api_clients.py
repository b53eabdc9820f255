"""Holds a chat with a tool through `chatbot-client serve` with each Python client, streamed and not, and tells a fact.

The arguments are the base URL and the key. It prints the name of each chat, which is also its first message.
"""

import sys
from typing import Any

import openai
from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_openai import ChatOpenAI
from pydantic import SecretStr

URL, KEY = sys.argv[1:]
WEATHER: Any = {"name": "weather", "parameters": {"type": "object", "properties": {"city": {"type": "string"}}}}
CLIENT = openai.OpenAI(base_url=URL, api_key=KEY, _strict_response_validation=True)


def respond(is_streamed: bool, **fields: Any) -> Any:
    fields |= {"model": "default", "tools": [{"type": "function", "strict": False, **WEATHER}], "temperature": 0.7}
    if not is_streamed:
        return CLIENT.responses.create(**fields)
    with CLIENT.responses.stream(**fields) as stream:
        deltas = [event.delta for event in stream if event.type == "response.output_text.delta"]
        response = stream.get_final_response()
    assert "".join(deltas) == response.output_text, deltas
    return response


def result_for(response: Any) -> Any:
    [call] = [item for item in response.output if item.type == "function_call"]
    assert "Oslo" in call.arguments, call
    return {"type": "function_call_output", "call_id": call.call_id, "output": "rain"}


def by_previous_response(name: str, is_streamed: bool) -> str:
    first = respond(is_streamed, input=name)
    second = respond(is_streamed, input="Weather?", previous_response_id=first.id)
    return str(respond(is_streamed, input=[result_for(second)], previous_response_id=second.id).output_text)


def by_resent_items(name: str, is_streamed: bool) -> str:
    items: list[Any] = [{"role": "user", "content": name}]
    items += [*respond(is_streamed, input=items).output, {"role": "user", "content": "Weather?"}]
    second = respond(is_streamed, input=items)
    return str(respond(is_streamed, input=[*items, *second.output, result_for(second)]).output_text)


def with_langchain(name: str, is_streamed: bool, **options: Any) -> str:
    model = ChatOpenAI(model="default", base_url=URL, api_key=SecretStr(KEY), streaming=is_streamed, **options)
    with_tool = model.bind_tools([WEATHER])
    messages: list[BaseMessage] = [SystemMessage("Be brief."), HumanMessage(name)]
    messages += [with_tool.invoke(messages), HumanMessage("Weather?")]
    asking = with_tool.invoke(messages)
    [call] = asking.tool_calls
    assert call["args"] == {"city": "Oslo"}, call
    return str(with_tool.invoke([*messages, asking, ToolMessage("rain", tool_call_id=call["id"])]).text)


def main() -> None:
    ways: dict[str, Any] = {
        "previous response": by_previous_response,
        "resent items": by_resent_items,
        "LangChain": with_langchain,
        "LangChain's responses": lambda *given: with_langchain(*given, use_responses_api=True),
        "LangChain's previous response": lambda *given: with_langchain(*given, use_previous_response_id=True),
    }
    for way, hold_chat in ways.items():
        for is_streamed in (False, True):
            name = f"Python, {way}, {'streamed' if is_streamed else 'whole'}"
            assert hold_chat(name, is_streamed) == "It rains", name
            print(name)

    CLIENT.responses.create(model="default", input="My dog is called Biscuit.")
    langchain = ChatOpenAI(model="default", base_url=URL, api_key=SecretStr(KEY))
    assert langchain.invoke("What is my dog called?").text == "Biscuit"


main()
