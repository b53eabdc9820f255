"""Lists and calls every tool of a chatbot-server with the official Python SDK, which checks each result's schema.

The arguments are a protocol mode (legacy or auto), and the server's URL or command.
"""

import asyncio
import os
import sys
import uuid
from typing import Any

from mcp import Client, StdioServerParameters


async def main(mode: Any, command: str, *arguments: str) -> None:
    stdio = StdioServerParameters(command=command, args=list(arguments), env=dict(os.environ))
    async with Client(command if command.startswith("http") else stdio, mode=mode) as client:
        uncalled = {tool.name for tool in (await client.list_tools()).tools}

        async def call(tool: str, **given: Any) -> Any:
            result = await client.call_tool(tool, given)
            assert not result.is_error and result.content[0].type == "text", result
            uncalled.discard(tool)
            return result.structured_content or result.content[0].text

        session = {"sessionId": await call("start_session")}
        await call("add_message", role="user", content="hello otter", **session)
        await call("add_system_note", note="be brief", **session)
        assert (await call("append_messages", messages=[{"role": "assistant", "content": "hi"}], **session))[
            "count"
        ] == 3
        assert "hello otter" in await call("get_transcript", **session)
        assert session["sessionId"] in await call("list_sessions")
        assert (await call("read_messages", **session))["messages"][2]["index"] == 2
        assert len((await call("read_context", **session))["notes"]) == 1
        await call("rename_session", title="Otters", **session)
        await call("set_session_agent", agent="guide", **session)
        assert (await call("browse_sessions"))["sessions"][0]["title"] == "Otters"
        assert (await call("search_messages", query="otters"))["hits"][0]["index"] == 0
        resource = (await client.list_resources()).resources[0]
        assert "hello otter" in str(await client.read_resource(resource.uri))
        await call("delete_session", **await call("fork_session", **session))
        await call("import_session", id=str(uuid.uuid4()), createdAt="2020-01-01")
        await call("forget_message", index=0, **session)
        await call("end_session", **session)
        assert not uncalled, uncalled


asyncio.run(main(*sys.argv[1:]))
