"""Where a session's nodes run, as ONNX Runtime records it, and why, as the provider reports it."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from .. import get_ep_name

RECORD_ASSIGNMENT = "session.record_ep_graph_assignment_info", "1"


class Left(NamedTuple):
    """A kind of node that the CPU provider runs."""

    operator: str
    cause: str  # "unsupported", or "border" or "payoff" for one that Clarion could run.
    reason: str


@dataclass
class Placement:
    device: dict[str, str]
    partitions: list[int]  # How many nodes each has.
    left: Counter[Left]
    operators: set[str]  # On either provider.


def _explain(nodes: list[tuple[str, str]], events: list[dict[str, str]]) -> Iterator[Left]:
    """Why each of these nodes, an operator and a name, is left."""
    # ONNX Runtime may offer a node several times, and the last answer counts.
    reported = {
        (x["type"].rpartition(".")[2], x["name"]): x for x in events if x["event"] == "left"
    }
    # The report calls a node without a name by its output, which ONNX Runtime's record lacks.
    unnamed, named = defaultdict(list), set(nodes)
    for (operator, name), event in reported.items():
        if (operator, name) not in named:
            unnamed[operator].append(event)
    subgraphs = (x for x in events if x["event"] == "left_subgraph")
    unseen = next(
        (f"in a subgraph of {x['type']}: {x['reason']}" for x in subgraphs),
        "ONNX Runtime did not offer it to Clarion",
    )
    for operator, name in nodes:
        if not name and unnamed[operator]:
            found = unnamed[operator].pop()
        else:
            found = reported.get((operator, name), {"cause": "unsupported", "reason": unseen})
        yield Left(operator, found["cause"], found["reason"])


def read_placement(session: Any, report: Path) -> Placement:
    events = [json.loads(line) for line in report.read_bytes().splitlines()]
    partitions, left, operators = [], [], set()
    for group in session.get_provider_graph_assignment_info():
        nodes = [(x.op_type, x.name) for x in group.get_nodes()]
        operators |= {operator for operator, _ in nodes}
        if group.ep_name == get_ep_name():
            partitions.append(len(nodes))
        else:
            left += nodes
    device = next(x for x in events if x["event"] == "device")
    return Placement(device, partitions, Counter(_explain(left, events)), operators)
