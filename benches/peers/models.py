"""Measures whole detectors beside their PyTorch forms: detection, start-up and peak memory."""

import json
import statistics
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from layers import Nuggets
from processes import Finished, allocators, peer_environment, run, script
from results import Cost

MODELS = ("dlrnn", "fbrnn")
DETECTION, START_UP = "detection, ms", "one sentence from process start, ms"
TRAINING_MEMORY, DETECTION_MEMORY = "peak memory of training, MB", "peak memory of detection, MB"
SENTENCE = "Hackers broke into the network last week, stole the records of its customers and demanded a ransom."
STARTS = 9


def measure_model(
    nuggets: Nuggets, model: str, precision: str, documents: Sequence[Path], vectors: Path, scratch: Path
) -> Iterator[Cost]:
    trained, examples = scratch / "model.safetensors", scratch / "examples.jsonl"

    def ours(*arguments: object) -> Finished:
        return run(nuggets.command(*arguments, "--precision", precision))

    def peer(sentences: Path, allocator: dict[str, str], *flags: str) -> Finished:
        command = [*script(model), str(sentences), "--threads", str(nuggets.threads), "--precision", precision]
        return run([*command, *flags], peer_environment(nuggets.threads) | allocator)

    settings = ["--model", model, "--paper", "--epochs", 1, "--vectors", vectors]
    training = ours("train", *settings, "--train", *documents, "--out", trained, "--export-examples", examples)
    peer_training = peer(examples, {}, "--epochs", "1")
    yield Cost(model, precision, TRAINING_MEMORY, training.peak_megabytes, peer_training.peak_megabytes)

    # The allocator that is fastest is not the one that is smallest, so the peer has a round with each.
    our_rounds, peer_rounds = [], []
    for allocator in [{}, *allocators().values()]:
        our_rounds.append(ours("detect", trained, *documents))
        peer_rounds.append(peer(examples, allocator, "--detect", "--epochs", "2"))
    peer_seconds = min(epoch["seconds"] for each in peer_rounds for epoch in json.loads(each.output)["epochs"])
    yield Cost(model, precision, DETECTION, 1e3 * min(each.seconds for each in our_rounds), 1e3 * peer_seconds)
    our_memory, peer_memory = (min(each.peak_megabytes for each in rounds) for rounds in (our_rounds, peer_rounds))
    yield Cost(model, precision, DETECTION_MEMORY, our_memory, peer_memory)

    text, one_example = scratch / "sentence.txt", scratch / "sentence.jsonl"
    text.write_text(SENTENCE, encoding="utf-8")
    with examples.open(encoding="utf-8") as lines:
        one_example.write_text("".join(islice(lines, 2)), encoding="utf-8")
    start_up = statistics.median(ours("detect", trained, text).seconds for _ in range(STARTS))
    peer_start_up = peer(one_example, {}, "--detect", "--epochs", "1").seconds
    yield Cost(model, precision, START_UP, 1e3 * start_up, 1e3 * peer_start_up)
