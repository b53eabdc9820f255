"""Embeds each line's JSON list of texts with onnxruntime, and prints the time and the last text's vector."""

import json
import os
import sys
import time
from typing import Any

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Padding, Tokenizer, Truncation

MODEL = "Xenova/all-MiniLM-L6-v2"
MOST_TOKENS = 256
# Texts of like length go together, so that little is spent on padding. The quickest of these sizes counts.
BATCH_SIZES = (1, 8, 32)


def embed(session: Any, tokenizer: Any, texts: list[str], batch_size: int) -> dict[str, Any]:
    vectors: dict[str, Any] = {}
    by_length = sorted(texts, key=len)
    for start in range(0, len(by_length), batch_size):
        batch = by_length[start : start + batch_size]
        encodings = tokenizer.encode_batch(batch)
        ids = np.array([encoding.ids for encoding in encodings])
        mask = np.array([encoding.attention_mask for encoding in encodings])
        [rows] = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)})
        sums = (rows * mask[:, :, None]).sum(axis=1)
        vectors.update(zip(batch, sums / np.linalg.norm(sums, axis=1, keepdims=True), strict=True))
    return vectors


def main() -> None:
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.truncation = Truncation(max_length=MOST_TOKENS)
    tokenizer.padding = Padding()
    compiled = tokenizer.compile()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = os.cpu_count()
    session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"), options)

    for line in sys.stdin:
        texts: list[str] = json.loads(line)
        times: list[float] = []
        for batch_size in BATCH_SIZES:
            started = time.perf_counter()
            vectors = embed(session, compiled, texts, batch_size)
            times.append(time.perf_counter() - started)
        print(json.dumps({"milliseconds": min(times) * 1e3, "last": vectors[texts[-1]].tolist()}), flush=True)


main()
