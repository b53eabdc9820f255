"""Makes reference.json, the values that independent implementations give.

Usage: make_reference.py GGUF > reference.json, where GGUF is our conversion of SmolLM2-135M-Instruct, and
llama.cpp's llama-server is on the PATH. It needs transformers and sentence-transformers.
"""

import json
import socket
import subprocess
import sys
import time
import urllib.request
from typing import Any

from sentence_transformers import SentenceTransformer
from transformers import AutoTokenizer

QUESTIONS = [
    "What is the capital of France?",
    "Repeat this exactly: Grüße, 世界!  2026",
    "Continue: 1, 2, 3, 4, 5,",
    "List the days of the week.",
    "Write a Python function that adds two numbers.",
]
TEXTS = ["We named the beagle Rex.", "What is my dog called?", "Ünïcode, 日本語 and numbers: 3.14!", "word " * 400]
TOKENS = 24
# Two implementations round differently, so a reply is kept only up to its first near tie, in log-probability.
NEAR_TIE = 0.25


def greedy(port: int, prompt: list[int]) -> Any:
    body = {"prompt": prompt, "temperature": 0, "n_predict": TOKENS, "n_probs": 2, "cache_prompt": False}
    for _ in range(100):
        try:
            with urllib.request.urlopen(f"http://127.0.0.1:{port}/completion", json.dumps(body).encode()) as answer:
                return json.load(answer)["completion_probabilities"]
        except OSError:
            time.sleep(0.3)
    raise SystemExit("llama-server did not start")


def main(gguf: str) -> None:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    server = subprocess.Popen(["llama-server", "-m", gguf, "--port", str(port)], stdout=sys.stderr)
    chats = []
    try:
        for question in QUESTIONS:
            turn = [{"role": "user", "content": question}]
            prompt = tokenizer.encode(tokenizer.apply_chat_template(turn, add_generation_prompt=True, tokenize=False))
            reply = []
            for step in greedy(port, prompt):
                first, second = step["top_logprobs"]
                if first["logprob"] - second["logprob"] < NEAR_TIE or step["id"] == tokenizer.eos_token_id:
                    print("ends at", first, second, file=sys.stderr)
                    break
                reply.append(step["id"])
            chats.append({"question": question, "prompt": prompt, "reply": reply})
    finally:
        server.terminate()
    vectors = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2").encode(TEXTS).tolist()
    embeddings = [{"text": text, "vector": [round(x, 4) for x in vector]} for text, vector in zip(TEXTS, vectors)]
    print(json.dumps({"chats": chats, "embeddings": embeddings}, separators=(",", ":")))


main(sys.argv[1])
