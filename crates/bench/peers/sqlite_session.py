"""Appends one item to the OpenAI Agents SDK's SQLiteSession for each line of stdin, and prints the milliseconds.

At the end of stdin it prints how many items the session holds.
"""

import asyncio
import sys
import time

from agents import SQLiteSession


async def main(length: int, text: str) -> None:
    session = SQLiteSession("bench", "agents.db")
    await session.add_items([{"role": "user", "content": text} for _ in range(length)])

    for _ in sys.stdin:
        started = time.perf_counter()
        await session.add_items([{"role": "user", "content": text}])
        print((time.perf_counter() - started) * 1000, flush=True)

    print(len(await session.get_items()), flush=True)


asyncio.run(main(int(sys.argv[1]), sys.argv[2]))
