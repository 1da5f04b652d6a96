"""The timed loop and command line that both PyTorch models share."""

import argparse
import json
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Generic, Protocol, TypeVar

import torch
from torch import Tensor, nn

from examples import Sentence, Sizes, read_batches

WORD_SIZE = 200
LEARNING_RATE = 0.002
MAX_GRADIENT_NORM = 5.0
NO_CLASS = -100


class Labelled(Protocol):
    classes: Tensor
    """The right class for each row of scores, or `NO_CLASS` for padding."""


Batch = TypeVar("Batch", bound=Labelled)


def dropout(values: Tensor) -> Tensor:
    """Dropout at 0.5, with a mask from one random bit a value: several times cheaper than `nn.Dropout`'s draws."""
    if torch.is_inference_mode_enabled():
        return values
    random_bytes = torch.empty(-(-values.numel() // 8), dtype=torch.int64).random_().view(torch.uint8)
    zero_or_two = random_bytes[: values.numel()].bitwise_and_(2)
    return values * zero_or_two.view_as(values).to(values.dtype)


def to_working_precision(values: Tensor) -> Tensor:
    """Casts before copies and dropout, rather than after as autocast would, which halves their memory traffic."""
    return values.bfloat16() if torch.is_autocast_enabled("cpu") else values


class Detector(nn.Module, Generic[Batch]):
    """A model over fine-tuned word vectors, whose `forward` takes a prepared batch and returns class scores."""

    def __init__(self, sizes: Sizes, sparse: bool) -> None:
        super().__init__()
        self.words = nn.Embedding(sizes.words, WORD_SIZE, sparse=sparse)


class Trainer(Generic[Batch]):
    def __init__(self, model: Detector[Batch], bf16: bool) -> None:
        self.model = model
        self.bf16 = bf16
        self.sparse = [model.words.weight] if model.words.sparse else []
        self.dense = [weight for weight in model.parameters() if not (self.sparse and weight is model.words.weight)]
        self.optimisers: list[torch.optim.Optimizer] = [torch.optim.Adam(self.dense, LEARNING_RATE, fused=True)]
        if self.sparse:
            self.optimisers.append(torch.optim.SparseAdam(self.sparse, LEARNING_RATE))

    def step(self, batch: Batch) -> Tensor:
        self.model.zero_grad()
        with torch.autocast("cpu", torch.bfloat16, enabled=self.bf16):
            loss = nn.functional.cross_entropy(self.model(batch), batch.classes, ignore_index=NO_CLASS)
        loss.backward()
        self.clip_gradients()
        for optimiser in self.optimisers:
            optimiser.step()
        value: Tensor = loss.detach()
        return value

    def clip_gradients(self) -> None:
        """`clip_grad_norm_` refuses sparse gradients, and rescales even when the norm is within bounds."""
        gradients = [weight.grad for weight in self.dense if weight.grad is not None]
        for weight in self.sparse:
            if weight.grad is not None:
                weight.grad = weight.grad.coalesce()
                gradients.append(weight.grad.values())
        norm = nn.utils.get_total_norm(gradients)
        if norm > MAX_GRADIENT_NORM:
            for gradient in gradients:
                gradient.mul_(MAX_GRADIENT_NORM / norm)


def predictor(model: Detector[Batch], bf16: bool) -> Callable[[Batch], Tensor]:
    """Finds each row's likeliest class, with the weights converted once and for all."""
    model.eval().to(torch.bfloat16 if bf16 else torch.float32)

    def predict(batch: Batch) -> Tensor:
        with torch.inference_mode():
            classes: Tensor = model(batch).argmax(1)
        return classes

    return predict


def peer_options(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("examples", type=Path, help="a file from `nuggets train --export-examples`")
    parser.add_argument("--precision", choices=["f32", "bf16"], default="bf16")
    parser.add_argument("--embedding-adam", choices=["dense", "sparse"], default="sparse")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--batches", type=int, help="train on only this many batches, for a short trial")
    parser.add_argument("--detect", action="store_true", help="predict classes instead of training")
    return parser


def time_epochs(
    options: argparse.Namespace,
    build: Callable[[Sizes, bool], Detector[Batch]],
    prepare: Callable[[Sequence[Sentence]], Batch],
) -> None:
    """Trains or detects, and prints the epochs as `nuggets train --json` does. Only the steps are on the clock."""
    # Before the worker threads start, so that they inherit it: denormals in Adam's moments are very slow.
    torch.set_flush_denormal(True)
    torch.set_num_threads(options.threads)
    torch.manual_seed(0)
    sizes, groups = read_batches(options.examples)
    groups = groups[: options.batches]
    tokens = sum(len(sentence.words) for group in groups for sentence in group)
    batches = [prepare(group) for group in groups]
    model, bf16 = build(sizes, options.embedding_adam == "sparse"), options.precision == "bf16"
    step = predictor(model, bf16) if options.detect else Trainer(model, bf16).step

    epochs = []
    for _ in range(options.epochs):
        start = time.perf_counter()
        results = [step(batch) for batch in batches]
        epoch = {"seconds": time.perf_counter() - start, "tokens": tokens}
        epochs.append(epoch if options.detect else epoch | {"loss": torch.stack(results).mean().item()})
    print(json.dumps({"precision": options.precision, "epochs": epochs}))
