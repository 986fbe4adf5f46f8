#!/usr/bin/env python3
"""Print each topic's most probable words, from the output of `polya run --monitor phi --json` on standard input."""

import json
import sys
from collections import defaultdict

SHOWN = 5

topics: dict[str, list[tuple[float, str]]] = defaultdict(list)
for row in json.load(sys.stdin)["summary"]:
    if row["name"].startswith("phi["):
        topic, word = (row.get("label") or row["name"])[len("phi[") : -1].split(",", 1)
        topics[topic].append((row["mean"], word))
for topic, words in topics.items():
    print(f"topic {topic}:", *(word for _, word in sorted(words, reverse=True)[:SHOWN]))
