"""Lists and calls every tool of a chatbot-server with the official Python SDK, which checks each result's schema.

The arguments are a protocol mode (legacy or auto), and the server's URL or command.
"""

import asyncio
import json
import os
import sys
import uuid
from typing import Any

from mcp import Client, StdioServerParameters


class Tools:
    """Calls a server's tools, and notes which were called."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self.called: set[str] = set()

    async def call(self, tool: str, **arguments: Any) -> Any:
        result = await self.client.call_tool(tool, arguments)
        assert not result.is_error, result
        assert result.content[0].type == "text", result
        self.called.add(tool)
        return result.structured_content or result.content[0].text


async def write_session(tools: Tools) -> str:
    session: str = await tools.call("start_session")
    await tools.call("add_message", sessionId=session, role="user", content="hello otter")
    await tools.call("add_system_note", sessionId=session, note="be brief")

    reply = {"role": "assistant", "content": "hi"}
    appended = await tools.call("append_messages", sessionId=session, messages=[reply])
    assert appended["count"] == 3

    await tools.call("rename_session", sessionId=session, title="Otters")
    await tools.call("set_session_agent", sessionId=session, agent="guide")
    filing = await tools.call("file_session", sessionId=session, tag="Zoo")
    assert filing["tags"] == ["zoo"]
    return session


async def read_session(tools: Tools, session: str) -> None:
    assert "hello otter" in await tools.call("get_transcript", sessionId=session)
    assert session in await tools.call("list_sessions")

    page = await tools.call("read_messages", sessionId=session)
    assert page["messages"][2]["index"] == 2

    context = await tools.call("read_context", sessionId=session)
    assert len(context["notes"]) == 1

    listing = await tools.call("browse_sessions")
    assert listing["sessions"][0]["title"] == "Otters"
    assert listing["sessions"][0]["agent"] == "guide"

    found = await tools.call("search_messages", query="otters")
    assert found["hits"][0]["index"] == 0


async def read_resource(client: Client) -> None:
    listing = await client.list_resources()
    contents = await client.read_resource(listing.resources[0].uri)
    assert "hello otter" in str(contents)


async def use_memory(tools: Tools, session: str) -> None:
    memory = await tools.call("remember", text="Keeps bees", sessionId=session, index=0)
    listing = await tools.call("list_memories")
    assert [item["id"] for item in listing["memories"]] == [memory["id"]]

    recalled = await tools.call("recall", query="Where is the otter?")
    assert "Keeps bees" in recalled and "hello otter" in recalled
    details = json.loads(await tools.call("recall_details", query="Where is the otter?"))
    assert details["quotations"][0]["sessionId"] == session

    await tools.call("forget_memory", id=memory["id"])
    assert "Keeps bees" not in await tools.call("recall", query="bees")

    embedding = await tools.call("embed_messages")
    assert embedding["enabled"] is False


async def use_noticing(tools: Tools) -> None:
    chat = await tools.call("start_session")
    await tools.call("add_message", sessionId=chat, role="user", content="I row and I knit")
    await tools.call("queue_reading", sessionId=chat, endpoint="here", isLeft=True, **{"from": 0})
    assert (await tools.call("list_unread", endpoint="here"))["chats"] == [chat]

    messages = (await tools.call("read_unread", sessionId=chat))["messages"]
    assert (await tools.call("claim_reading", sessionId=chat, lease="mine", indexes=[0]))["claim"] == "granted"
    facts = [{"fact": "Rows", "quote": "I row"}, {"fact": "Knits", "quote": "I knit"}]
    await tools.call("finish_reading", sessionId=chat, lease="mine", messages=messages, facts=facts)
    assert (await tools.call("list_reading_costs"))["costs"] == []

    kept, dropped = (await tools.call("list_noticed"))["facts"]
    await tools.call("keep_noticed", id=kept["id"])
    await tools.call("drop_noticed", id=dropped["id"])
    assert (await tools.call("list_noticed"))["facts"] == []
    assert (await tools.call("describe_meaning"))["hasOtherLanguages"] is False

    await tools.call("withhold_words", sessionId=chat, index=0, offset=0, length=1)
    assert {"start": 0, "end": 1} in (await tools.call("list_withheld", sessionId=chat, index=0))["spans"]
    await tools.call("suggest_title", sessionId=chat, title="Pastimes")
    assert (await tools.call("find_sessions", words="pastime"))["sessions"][0]["sessionId"] == chat
    assert (await tools.call("describe_caller"))["user"]


async def use_projects(tools: Tools) -> None:
    await tools.call("save_project", project="hive", create=True, instructions="Be brief.")
    file = {"name": "notes.txt", "mediaType": "text/plain", "text": "Smoke calms them."}
    await tools.call("attach_file", project="hive", name="notes.txt", attachments=[file])
    assert "notes.txt" in str(await tools.call("read_project", project="hive"))

    chat = await tools.call("start_session")
    assert "hive" in str(await tools.call("place_session", sessionId=chat, project="hive"))
    assert "hive" in str(await tools.call("list_projects"))


async def manage_sessions(tools: Tools, session: str) -> None:
    fork = await tools.call("fork_session", sessionId=session)
    assert fork["sessionId"] in await tools.call("list_sessions")
    await tools.call("delete_session", sessionId=fork["sessionId"])
    assert fork["sessionId"] not in await tools.call("list_sessions")

    imported = str(uuid.uuid4())
    draft = (await tools.call("start_draft", id=imported))["draftId"]
    await tools.call("add_message", sessionId=draft, role="user", content="a heron")
    await tools.call("import_session", id=imported, createdAt="2020-01-01", draftId=draft)
    assert "a heron" in await tools.call("get_transcript", sessionId=imported)

    time = "2020-01-01T00:00:00Z"
    messages = [{"role": "user", "content": "an egret", "id": "m"}]
    grown = {"id": imported, "createdAt": time, "updatedAt": time, "messages": messages}
    assert (await tools.call("import_sessions", sessions=[grown]))["imported"][0]["added"] == 1
    assert (await tools.call("index_messages"))["remaining"] == 0

    preview = json.loads(await tools.call("preview_erasure", text="heron"))
    assert preview["found"][0]["excerpt"] == "a heron"
    assert (await tools.call("forget_text", text="heron"))["erasure"]["messages"] == 1

    await tools.call("forget_title", sessionId=session)
    records = json.loads(await tools.call("list_erasures"))["erasures"]
    assert (await tools.call("add_erasures", erasures=records))["erasure"]["messages"] == 0

    await tools.call("forget_message", sessionId=session, index=0)
    assert "hello otter" not in await tools.call("get_transcript", sessionId=session)

    await tools.call("end_session", sessionId=session)


async def main(mode: Any, command: str, *arguments: str) -> None:
    stdio = StdioServerParameters(command=command, args=list(arguments), env=dict(os.environ))
    server = command if command.startswith("http") else stdio
    async with Client(server, mode=mode) as client:
        listing = await client.list_tools()
        listed = {tool.name for tool in listing.tools}

        tools = Tools(client)
        session = await write_session(tools)
        await read_session(tools, session)
        await read_resource(client)
        await use_memory(tools, session)
        await manage_sessions(tools, session)
        await use_projects(tools)
        await use_noticing(tools)
        assert tools.called == listed, tools.called ^ listed


asyncio.run(main(*sys.argv[1:]))
