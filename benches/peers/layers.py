"""Times one recurrent layer in `nuggets` and in each peer, in turns, so that all meet the same noise."""

import json
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from cases import Case
from processes import RunError, run, script
from results import NUGGETS, ONNX_RUNTIME, Layer, Timing


@dataclass(frozen=True)
class Nuggets:
    binary: str
    threads: int
    isa: str | None

    def command(self, *arguments: object) -> list[str]:
        isa = ["--isa", self.isa] if self.isa else []
        return [self.binary, *map(str, arguments), "--threads", str(self.threads), *isa]

    def report(self, *arguments: object) -> Any:
        """The first object that a command prints under `--json`."""
        return json.loads(run(self.command(*arguments, "--json")).output.splitlines()[0])


@dataclass(frozen=True)
class Effort:
    rounds: int
    seconds_per_turn: float
    splits_apart: bool
    """Whether the best route that splits the batch and the best that does not are both timed in full."""


class PeerProcess:
    """A peer that is suspended between its turns. Its threads may spin as they like, and take nothing from others."""

    def __init__(self, name: str, threads: int, environment: Mapping[str, str]) -> None:
        self.name = name
        command = [*script("layer_peer"), name, str(threads)]
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, env=environment, stdin=pipe, stdout=pipe, text=True)

    def ask(self, method: str, **arguments: object) -> Any:
        """Calls a method of `layer_peer.Peer`."""
        assert self.process.stdin and self.process.stdout
        self.process.send_signal(signal.SIGCONT)
        print(json.dumps([method, arguments]), file=self.process.stdin, flush=True)
        reply = self.process.stdout.readline()
        if not reply:
            raise RunError(f"{self.name} ended with status {self.process.wait()}")
        self.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)
        return json.loads(reply)

    def close(self) -> None:
        self.process.kill()
        self.process.wait()


@dataclass(frozen=True)
class Contest:
    nuggets: Nuggets
    peers: Sequence[PeerProcess]
    precisions: Sequence[str]

    def measure(self, case: Case, lengths: list[int], effort: Effort) -> Layer:
        peers = [peer for peer in self.peers if peer.name != ONNX_RUNTIME or case.purpose == "infer"]
        for peer in peers:
            precisions = ["f32"] if peer.name == ONNX_RUNTIME else self.precisions
            peer.ask(
                "trial", case=asdict(case), lengths=lengths, precisions=precisions, splits_apart=effort.splits_apart
            )
        bench = ["bench", "rnn", "--cell", case.cell, "--pass", case.purpose, "--seconds", effort.seconds_per_turn]
        bench += ["--input", case.input, "--hidden", case.hidden, "--lengths", ",".join(map(str, lengths))]
        ours = {precision: Timing(NUGGETS, precision, "ragged") for precision in self.precisions}
        for _ in range(effort.rounds):
            for precision, timing in ours.items():
                timing.rounds_ms.append(self.nuggets.report(*bench, "--precision", precision)["median_ms"])
            for peer in peers:
                peer.ask("turn", seconds=effort.seconds_per_turn)
        return Layer(case, sum(lengths), ours, [Timing(**each) for peer in peers for each in peer.ask("results")])
