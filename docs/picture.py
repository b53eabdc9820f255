"""Makes docs/chat.svg from a real conversation: python3 docs/picture.py CLIENT [FLAG...] > docs/chat.svg

It needs tmux. The flags choose the model, as in --local.
"""

import html
import re
import shlex
import subprocess
import sys
import tempfile
import time

COLUMNS = 88
LINES = [
    "We named our beagle Rex. Give me three short tips for his first week, as a list.",
    "/new",
    "What did we name our beagle?",
    "/search beagle tips",
]
COLOURS = {"31": "#f38ba8", "32": "#a6e3a1", "33": "#f9e2af", "34": "#89b4fa", "35": "#cba6f7", "36": "#94e2d5"}


def converse(command: list[str]) -> str:
    with tempfile.TemporaryDirectory() as home:

        def tmux(*arguments: str) -> str:
            return subprocess.check_output(["tmux", "-u", "-S", f"{home}/tmux", *arguments], text=True)

        run = shlex.join(["env", f"CHATBOT_HOME={home}", *command, "--recall", "all"])
        tmux("new-session", "-d", "-x", str(COLUMNS), "-y", "80", run)
        for line in [*LINES, None]:
            while not tmux("capture-pane", "-p").rstrip().endswith("\n>"):
                time.sleep(0.5)
            if line:
                tmux("send-keys", line, "Enter")
                time.sleep(0.5)
        screen = tmux("capture-pane", "-p", "-e")
        tmux("send-keys", "C-d")
        time.sleep(1)
        return screen


def draw(screen: str) -> str:
    rows: list[str] = []
    colour, weight, opacity = "#cdd6f4", "normal", "1"
    for number, line in enumerate(screen.rstrip().split("\n")):
        spans = ""
        for place, part in enumerate(re.split(r"\x1b\[([\d;]*)m", line)):
            if place % 2 == 0:
                style = f'fill="{colour}" font-weight="{weight}" fill-opacity="{opacity}"'
                spans += f"<tspan {style}>{html.escape(part)}</tspan>" if part else ""
                continue
            for code in part.split(";"):
                colour = "#cdd6f4" if code in ("", "0", "39") else COLOURS.get(code, colour)
                weight = "normal" if code in ("", "0", "22") else "bold" if code == "1" else weight
                opacity = "1" if code in ("", "0", "22") else "0.55" if code == "2" else opacity
        rows.append(f'<text x="14" y="{24 + 17 * number}" xml:space="preserve">{spans}</text>')
    size = f'width="{28 + COLUMNS * 8}" height="{22 + 17 * len(rows)}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="Menlo,Consolas,monospace" font-size="13">'
    return "\n".join([head, f'<rect {size} rx="8" fill="#1e1e2e"/>', *rows, "</svg>"])


print(draw(converse(sys.argv[1:])))
