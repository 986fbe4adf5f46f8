#!/usr/bin/env python3
"""Race polya's correlated topic model against tomotopy's, on held-out tokens.

    benchmarks/ctm.py COUNTS.csv[.gz]

COUNTS has a header, then rows of document, word and count. Every tenth token is held out. Both sides are scored alike,
from their last sweep: a token's probability is the document's proportions times the topics' posterior means given the
labels, and each side gets the best of several ways to read its proportions. tomotopy is charged for its training call
and polya for its whole process, both in CPU seconds.
Needs numpy and tomotopy. The program is $POLYA, or else target/release/polya.
"""

import argparse
import csv
import gzip
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

TOPICS = 20
WORD_PRIOR = 0.01
PEER_ITERATIONS = 200
# How far below the peer's score polya's may be, and how many times the peer's time it may take.
SLACK = 0.02
MOST_TIME = 2.0

MODEL = """
model {
  precision[1:K, 1:K] ~ dwish(R, K + 2)
  for (k in 1:K) {
    mu[k] ~ dnorm(0, 1)
    phi[k, 1:V] ~ ddirch(prior)
  }
  for (d in 1:D) {
    eta[d, 1:K] ~ dmnorm(mu, precision)
    theta[d, 1:K] <- softmax(eta[d, ])
  }
  for (n in 1:N) {
    z[n] ~ dcat(theta[doc[n], ])
    word[n] ~ dcat(phi[z[n], ])
  }
}
"""


class Tokens(NamedTuple):
    """Documents and words are numbered from 0, and the documents come in order."""

    doc: np.ndarray
    word: np.ndarray
    documents: int
    vocabulary: int

    def where(self, kept: np.ndarray) -> "Tokens":
        return self._replace(doc=self.doc[kept], word=self.word[kept])


class Fit(NamedTuple):
    labels: np.ndarray
    proportions: np.ndarray
    cpu: float


def read_tokens(path: Path) -> Tokens:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
        doc, word, count = zip(*list(csv.reader(file))[1:])
    documents, doc = np.unique(np.array(doc, int), return_inverse=True)
    words, word = np.unique(word, return_inverse=True)
    order = np.argsort(doc, kind="stable")
    doc, word = (np.repeat(column[order], np.array(count, int)[order]) for column in (doc, word))
    return Tokens(doc, word, len(documents), len(words))


def held_out_score(fit: Fit, train: Tokens, test: Tokens) -> float:
    topics = np.full((train.vocabulary, TOPICS), WORD_PRIOR)
    np.add.at(topics, (train.word, fit.labels), 1)
    topics /= topics.sum(axis=0)
    return float(np.log((fit.proportions[test.doc] * topics[test.word]).sum(axis=1)).mean())


def best_score(fit: Fit, train: Tokens, test: Tokens) -> float:
    """The best score by the fit's own proportions, or by each document's labels with some smoothing."""
    counts = np.zeros((train.documents, TOPICS))
    np.add.at(counts, (train.doc, fit.labels), 1)
    smoothed = [(counts + prior) / (counts + prior).sum(axis=1, keepdims=True) for prior in (0.03, 0.1, 0.3, 1)]
    return max(held_out_score(fit._replace(proportions=shares), train, test) for shares in [fit.proportions, *smoothed])


def fit_tomotopy(train: Tokens) -> Fit:
    import tomotopy

    model = tomotopy.CTModel(k=TOPICS, eta=WORD_PRIOR, seed=1)
    for words in np.split(train.word, np.flatnonzero(np.diff(train.doc)) + 1):
        model.add_doc(list(map(str, words)))
    start = time.process_time()
    model.train(PEER_ITERATIONS, workers=1)
    cpu = time.process_time() - start
    proportions = np.full((train.documents, TOPICS), 1 / TOPICS)
    proportions[np.unique(train.doc)] = [document.get_topic_dist() for document in model.docs]
    return Fit(np.concatenate([document.topics for document in model.docs]).astype(int), proportions, cpu)


def fit_polya(train: Tokens, sweeps: int) -> Fit:
    program = os.environ.get("POLYA", Path(__file__).parent.parent / "target/release/polya")
    data = {"K": TOPICS, "V": train.vocabulary, "D": train.documents, "N": len(train.doc)}
    data |= {"doc": (train.doc + 1).tolist(), "word": (train.word + 1).tolist()}
    data |= {"prior": [WORD_PRIOR] * train.vocabulary, "R": (2 * np.eye(TOPICS)).tolist()}
    with tempfile.TemporaryDirectory() as scratch:
        (Path(scratch) / "model.bug").write_text(MODEL)
        (Path(scratch) / "data.json").write_text(json.dumps(data))
        options = f"--monitor z,theta --chains 1 --warmup {sweeps - 1} --draws 1 --seed 1 --threads 1 --out fit"
        command = [Path(program).resolve(), "run", "model.bug", "--data", "data.json", *options.split()]
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run(command, cwd=scratch, check=True, stdout=subprocess.DEVNULL)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        with (Path(scratch) / "fit/chain-1.csv").open(newline="") as file:
            values = dict(zip(*csv.reader(file)))
    labels = np.array([float(values[f"z[{n + 1}]"]) for n in range(len(train.doc))], int) - 1
    proportions = [[values[f"theta[{d + 1},{k + 1}]"] for k in range(TOPICS)] for d in range(train.documents)]
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Fit(labels, np.array(proportions, float), cpu)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("counts", type=Path)
    parser.add_argument("--sweeps", type=int, default=200, help="polya's sweeps")
    parser.add_argument("--alone", action="store_true", help="run polya only")
    args = parser.parse_args()

    tokens = read_tokens(args.counts)
    is_held_out = np.arange(len(tokens.doc)) % 10 == 9
    train, test = tokens.where(~is_held_out), tokens.where(is_held_out)

    def report(side: str, fit: Fit) -> tuple[float, float]:
        score = best_score(fit, train, test)
        print(f"{side}: held-out log likelihood per token {score:.4f} in {fit.cpu:.1f} CPU s", flush=True)
        return score, fit.cpu

    score, cpu = report("polya", fit_polya(train, args.sweeps))
    if args.alone:
        return 0
    peer_score, peer_cpu = report("tomotopy", fit_tomotopy(train))
    print(f"{peer_cpu / cpu:.2f}x the speed of tomotopy; score {score - peer_score:+.4f}")
    return int(not (score >= peer_score - SLACK and cpu <= MOST_TIME * peer_cpu))


if __name__ == "__main__":
    sys.exit(main())
