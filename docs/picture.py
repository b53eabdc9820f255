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
from dataclasses import dataclass

COLUMNS = 88
LINES = [
    "We named our beagle Rex. Give me three short tips for his first week, as a list.",
    "/new",
    "What did we name our beagle?",
    "/search beagle tips",
]
TEXT_COLOUR = "#cdd6f4"
COLOURS = {"31": "#f38ba8", "32": "#a6e3a1", "33": "#f9e2af", "34": "#89b4fa", "35": "#cba6f7", "36": "#94e2d5"}
STYLE_SEQUENCE = re.compile(r"\x1b\[([\d;]*)m")


def tmux(home: str, *arguments: str) -> str:
    return subprocess.check_output(["tmux", "-u", "-S", f"{home}/tmux", *arguments], text=True)


def wait_for_prompt(home: str) -> None:
    while not tmux(home, "capture-pane", "-p").rstrip().endswith("\n>"):
        time.sleep(0.5)


def converse(command: list[str]) -> str:
    """Holds the conversation, and returns the screen with its style sequences."""
    with tempfile.TemporaryDirectory() as home:
        client = shlex.join(["env", f"CHATBOT_HOME={home}", *command, "--recall", "all"])
        tmux(home, "new-session", "-d", "-x", str(COLUMNS), "-y", "80", client)

        for line in LINES:
            wait_for_prompt(home)
            tmux(home, "send-keys", line, "Enter")
            time.sleep(0.5)
        wait_for_prompt(home)
        screen = tmux(home, "capture-pane", "-p", "-e")

        # The client must be gone before its home is removed.
        tmux(home, "send-keys", "C-d")
        time.sleep(1)
        return screen


@dataclass
class Style:
    """The terminal's current style, which carries over from one line to the next."""

    colour: str = TEXT_COLOUR
    weight: str = "normal"
    opacity: str = "1"

    def apply(self, code: str) -> None:
        resets_all = code in ("", "0")
        if resets_all or code == "39":
            self.colour = TEXT_COLOUR
        if resets_all or code == "22":
            self.weight = "normal"
            self.opacity = "1"

        if code == "1":
            self.weight = "bold"
        elif code == "2":
            self.opacity = "0.55"
        elif code in COLOURS:
            self.colour = COLOURS[code]

    def draw(self, text: str) -> str:
        attributes = f'fill="{self.colour}" font-weight="{self.weight}" fill-opacity="{self.opacity}"'
        return f"<tspan {attributes}>{html.escape(text)}</tspan>"


def draw_line(line: str, style: Style) -> str:
    spans = ""
    for place, part in enumerate(STYLE_SEQUENCE.split(line)):
        is_sequence = place % 2 == 1
        if is_sequence:
            for code in part.split(";"):
                style.apply(code)
        elif part:
            spans += style.draw(part)
    return spans


def draw(screen: str) -> str:
    style = Style()
    rows = []
    for number, line in enumerate(screen.rstrip().split("\n")):
        rows.append(f'<text x="14" y="{24 + 17 * number}" xml:space="preserve">{draw_line(line, style)}</text>')

    size = f'width="{28 + COLUMNS * 8}" height="{22 + 17 * len(rows)}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="Menlo,Consolas,monospace" font-size="13">'
    background = f'<rect {size} rx="8" fill="#1e1e2e"/>'
    return "\n".join([head, background, *rows, "</svg>"])


if __name__ == "__main__":
    print(draw(converse(sys.argv[1:])))
