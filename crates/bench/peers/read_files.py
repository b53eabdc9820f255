"""Reads and parses each file of a folder, and prints how many messages they hold."""

import json
import os
import sys

count: int = 0
for entry in os.scandir(sys.argv[1]):
    with open(entry.path, "rb") as file:
        count += len(json.load(file))
print(count)
