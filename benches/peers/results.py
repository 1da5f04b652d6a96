"""What the suite measures, and the JSON files that keep it: one for each part and instruction set."""

import json
import statistics
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from cases import Case

NUGGETS, PYTORCH, ONNX_RUNTIME, GENSIM = "nuggets", "PyTorch", "ONNX Runtime", "gensim"
PRECISIONS = ("f32", "bf16")


@dataclass
class Timing:
    program: str
    precision: str
    route: str
    trial_ms: float = 0.0
    rounds_ms: list[float] = field(default_factory=list)
    """The median of each round. Empty for a route that was abandoned after its trial."""

    def __str__(self) -> str:
        return f"{self.program}, {self.route}"

    @property
    def ms(self) -> float:
        return statistics.median(self.rounds_ms)

    @property
    def is_split(self) -> bool:
        return self.route.startswith("split")


@dataclass(frozen=True)
class Layer:
    """Every program's times on one case."""

    case: Case
    tokens: int
    ours: dict[str, Timing]
    peers: list[Timing]

    @staticmethod
    def parse(fields: dict[str, Any]) -> "Layer":
        ours = {precision: Timing(**timing) for precision, timing in fields["ours"].items()}
        return Layer(Case(**fields["case"]), fields["tokens"], ours, [Timing(**each) for each in fields["peers"]])

    def fastest(self, counts: Callable[[Timing], bool]) -> Timing:
        return min((each for each in self.peers if each.rounds_ms and counts(each)), key=lambda each: each.ms)

    @property
    def fastest_of_all(self) -> Timing:
        return self.fastest(lambda _: True)

    def rival(self, precision: str) -> Timing:
        return self.fastest(lambda each: each.precision == precision)

    def speed_up(self, precision: str) -> float:
        return self.rival(precision).ms / self.ours[precision].ms

    def gflops(self, timing: Timing) -> float:
        return self.case.gflop(self.tokens) / timing.ms * 1e3


@dataclass(frozen=True)
class Cost:
    """A time or an amount of memory that a whole model takes, on each side."""

    model: str
    precision: str
    quantity: str
    ours: float
    pytorch: float


@dataclass(frozen=True)
class Run:
    """A whole process that makes embeddings, and the scores of what it wrote."""

    case: str
    program: str
    threads: int
    seconds: float
    peak_megabytes: float
    scores: dict[str, float] = field(default_factory=dict)
    variation: str = ""


@dataclass
class Part:
    command: str
    date: str
    hardware: str
    threads: int
    precisions: list[str]
    versions: dict[str, str]
    conditions: str = ""
    peak_gflops: dict[str, float] = field(default_factory=dict)
    gigabytes_per_second: float = 0.0
    seed: int | None = None
    planned_layers: int = 0
    layers: list[Layer] = field(default_factory=list)
    costs: list[Cost] = field(default_factory=list)
    epochs: list[dict[str, Any]] = field(default_factory=list)
    """What `epoch.py --json` prints."""
    runs: list[Run] = field(default_factory=list)

    def save(self, path: Path) -> None:
        """An interrupted run leaves a whole file."""
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".partial")
        rounded = json.loads(json.dumps(asdict(self)), parse_float=lambda text: float(f"{float(text):.5g}"))
        draft.write_text(json.dumps(rounded) + "\n", encoding="utf-8")
        draft.replace(path)

    @staticmethod
    def load(path: Path) -> "Part":
        fields = json.loads(path.read_text(encoding="utf-8"))
        fields["layers"] = [Layer.parse(each) for each in fields["layers"]]
        fields["costs"] = [Cost(**each) for each in fields["costs"]]
        fields["runs"] = [Run(**each) for each in fields.get("runs", [])]
        return Part(**fields)
