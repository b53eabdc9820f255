"""Connects to a server with langchain-mcp-adapters, calls it on one session, and prints the calls a second."""

import asyncio
import sys
import time

from langchain_mcp_adapters.client import MultiServerMCPClient
from langchain_mcp_adapters.tools import load_mcp_tools

TEXT = "hi"


async def main(command: str, calls: int) -> None:
    started = time.perf_counter()
    client = MultiServerMCPClient({"s": {"transport": "stdio", "command": command, "args": ["tools=echo"]}})
    async with client.session("s") as session:
        [echo] = await load_mcp_tools(session)
        for _ in range(calls):
            result = await echo.ainvoke({"text": TEXT})
            # Older versions of the adapters give the text, and newer ones a list of blocks.
            echoed = result if isinstance(result, str) else result[0]["text"]
            assert echoed == TEXT, result
        print(calls / (time.perf_counter() - started))


asyncio.run(main(sys.argv[1], int(sys.argv[2])))
