"""Running a model on both providers, and what that finds."""

import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

from ..errors import CommandError, printable
from ..feeds import ADVICE, make_feeds
from ..sessions import Provider, UnsupportedError, cpu_session, run
from ..signature import Array, Input, model_inputs, read_arrays
from ..sizes import configured_sizes, resolve_sizes
from .agreement import Comparison, Reference, compare, furthest
from .placement import RECORD_ASSIGNMENT, Placement, read_placement
from .timing import Timing, median_times, timed_options
from .trace import Event, Programs, TraceFile, count_programs, median_run

_TRACED_RUNS = 3


@dataclass
class Question:
    """The inputs that a model is run on."""

    inputs: list[Input]
    sizes: dict[str, int]
    given: dict[str, Array]
    feeds: dict[str, Array]

    def run(self, session: Any, provider: str) -> list[Any]:
        try:
            return run(session, self.feeds)
        except CommandError as error:
            if "No corresponding Numpy type" in str(error):
                raise CommandError(f"no NumPy array can hold an output: {error}") from error
            if len(self.given) == len(self.feeds):
                raise CommandError(f"{provider} fails on these inputs: {error}") from error
            sizes = " ".join(f"{name}={size}" for name, size in self.sizes.items())
            inputs = "the given and the made-up inputs" if self.given else "made-up inputs"
            raise CommandError(
                f"{provider} fails on {inputs}: {error}",
                *([f"The sizes were: {sizes}"] if sizes else []),
                *ADVICE,
            ) from error


@dataclass
class TracedSession:
    placement: Placement
    results: list[Any]
    load_seconds: float
    first_run_seconds: float
    programs: Programs  # Of the load and the first run.
    warm_run: list[Event]


@dataclass
class Findings:
    question: Question
    traced: TracedSession
    clarion_time: Timing
    cpu_time: Timing | None = None
    cpu_refusal: str = ""  # Why the CPU provider cannot run the model, if so.
    comparisons: list[Comparison] = field(default_factory=list)  # If both providers ran.


def show_progress(text: str) -> None:
    """On a terminal, replace the line that says what is taking the time."""
    if sys.stderr.isatty():
        print(f"\r\x1b[K{printable(text)}", end="", file=sys.stderr, flush=True)


@dataclass
class Trial:
    provider: Provider
    model: Path
    sizes: Mapping[str, int]
    arrays: Path | None

    def _ask(self, session: Any) -> Question:
        inputs = model_inputs(session)
        given = read_arrays(self.arrays, inputs) if self.arrays else {}
        chosen = {**configured_sizes(self.model, inputs), **self.sizes}
        sizes = resolve_sizes(inputs, chosen, given)
        return Question(inputs, sizes, given, make_feeds(inputs, chosen, given))

    def _trace(self, question: Question, folder: Path) -> TracedSession:
        trace, report = TraceFile(folder / "trace.json"), folder / "report.jsonl"
        options = timed_options()
        options.add_session_config_entry(*RECORD_ASSIGNMENT)
        start = perf_counter()
        session = self.provider.session(
            self.model, options, trace=str(trace.path), report=str(report)
        )
        loaded = perf_counter()
        results = question.run(session, "Clarion")
        seconds = loaded - start, perf_counter() - loaded
        programs = count_programs(trace.take())
        warm_runs = []
        for _ in range(_TRACED_RUNS):
            question.run(session, "Clarion")
            warm_runs.append(trace.take())
        if (kept := self.provider.options.get("trace", "off")) != "off":
            trace.copy_to(kept)
        placement = read_placement(session, report)
        return TracedSession(placement, results, *seconds, programs, median_run(warm_runs))

    def _run_clarion(
        self, question: Question, *rivals: Any
    ) -> tuple[TracedSession, list[Timing], list[Any]]:
        """Also the results of the last run, which reuses what earlier ones have left."""
        show_progress("Running on Clarion. Compiling a new model's kernels can take a minute...")
        with tempfile.TemporaryDirectory(prefix="clarion-") as folder:
            traced = self._trace(question, Path(folder))
        show_progress("Timing...")
        # Tracing takes time, so another session is timed.
        session = self.provider.session(self.model, timed_options(), trace="off")
        question.run(session, "Clarion")
        times = median_times([partial(run, x, question.feeds) for x in (session, *rivals)])
        return traced, times, question.run(session, "Clarion")

    def findings(self) -> Findings:
        """The CPU provider goes first: it finds a bad file or bad inputs without compiling."""
        show_progress("Running on the CPU provider...")
        try:
            session = cpu_session(self.model, timed_options())
        except UnsupportedError as error:
            question = self._ask(self.provider.session(self.model))
            traced, (time,), _ = self._run_clarion(question)
            return Findings(question, traced, time, cpu_refusal=error.reason)

        question = self._ask(session)
        answers = question.run(session, "the CPU provider")
        traced, (time, cpu_time), last_results = self._run_clarion(question, session)
        if not traced.placement.partitions:
            return Findings(question, traced, time, cpu_time)
        show_progress("Comparing...")
        reference = Reference(self.model, session, question.feeds, answers)
        results = furthest([traced.results, last_results], answers)
        comparisons = compare(results, reference, traced.placement.operators)
        return Findings(question, traced, time, cpu_time, comparisons=comparisons)
