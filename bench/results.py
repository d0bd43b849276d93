"""What a run found, its JSON form, and its summary by section."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from statistics import geometric_mean

from .jobs import DIRECTIONS, SECTIONS, TYPE_BYTES


@dataclass
class Result:
    section: str
    case: str
    kind: str
    layout: str
    direction: str
    flops: int
    bytes: int
    seconds: float = 0.0
    #: Against float64: the norm of the error over the norm of the result, on sampled elements.
    error: float = 0.0
    #: Why this result does not count, if it does not.
    failure: str = ""
    peer_seconds: dict[str, float] = field(default_factory=dict)
    peer_errors: dict[str, float] = field(default_factory=dict)
    #: Our time when called in other ways.
    other_seconds: dict[str, float] = field(default_factory=dict)

    @property
    def group(self) -> str:
        return " ".join(filter(None, (self.section, self.direction, self.kind, self.layout)))

    @property
    def key(self) -> tuple[str, str, int]:
        return self.group, self.case, self.bytes

    @property
    def ratios(self) -> dict[str, float]:
        """Others' times over ours, so that more is better."""
        others = {} if self.failure else self.peer_seconds | self.other_seconds
        return {name: seconds / self.seconds for name, seconds in others.items()}


@dataclass(frozen=True)
class Comparison:
    """One group of results against one peer, or against one other way of calling."""

    against: str
    results: list[Result]

    @property
    def is_peer(self) -> bool:
        return self.against in self.results[0].peer_seconds

    @property
    def mean(self) -> float:
        return geometric_mean(result.ratios[self.against] for result in self.results)

    @property
    def worst(self) -> Result:
        """Where we lose most to the peer, or where the other way of calling loses most."""
        return (min if self.is_peer else max)(self.results, key=lambda result: result.ratios[self.against])


@dataclass
class Run:
    device: str
    driver: str
    command: str
    #: Bytes read plus bytes written per second.
    copy_bandwidth: float
    results: list[Result] = field(default_factory=list)
    #: Start-up and host costs, each under a label that ends with its unit.
    latencies: dict[str, float] = field(default_factory=dict)

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self)))

    @staticmethod
    def load(path: Path) -> "Run":
        fields = json.loads(path.read_text())
        return Run(**fields | {"results": [Result(**result) for result in fields["results"]]})

    def comparisons(self) -> list[Comparison]:
        def order(result: Result) -> tuple[int, int, int, str]:
            direction = ("", *DIRECTIONS).index(result.direction)
            return SECTIONS.index(result.section), direction, list(TYPE_BYTES).index(result.kind), result.layout

        groups: dict[tuple[str, str], list[Result]] = {}
        for result in sorted(self.results, key=order):
            for against in result.ratios:
                groups.setdefault((result.group, against), []).append(result)
        return [Comparison(against, results) for (_, against), results in groups.items()]
