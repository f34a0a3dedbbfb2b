"""The manual's tables, as Markdown, from cases that have ratios."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from statistics import median

from .results import HALVES, KI, MI, Result, size_text

Cases = Sequence[Result]

_SIZES = (4 * KI, 64 * KI, MI, 16 * MI, 64 * MI)

# A case without a title goes by its name or its group.
_TITLES = {
    "minilm": "MiniLM",
    "minilm-int8": "MiniLM in int8",
    "resnet18-dynamo": "ResNet-18",
    "resnet18-torchscript": "ResNet-18 (TorchScript)",
    "resnet18-qdq": "ResNet-18 in int8",
    "resnet50-dynamo": "ResNet-50",
    "vit-dynamo": "ViT-B/16",
    "vit-torchscript": "ViT-B/16 (TorchScript)",
    "detr-torchscript": "DETR",
    "dinov2-opset17": "DINOv2",
    "dinov2-opset23": "DINOv2 (opset 23)",
    "segmenter-opset17": "A segmenter",
    "whisper-dynamo": "Whisper's encoder",
    "piper": "Piper",
    "kokoro-pinned": "Kokoro",
    "smollm2-genai": "4 bits",
    "smollm2-genai-level0": "4 bits, f32 activations",
    "smollm2-f32": "f32",
    "matmul": "Matrix products",
    "resnet50_nhwc": "ResNet-50's convolutions, NHWC",
    "resnet50_nchw": "ResNet-50's convolutions, NCHW",
    "mobilenet_v2_nhwc": "MobileNetV2's convolutions, NHWC",
    "mobilenet_v2_nchw": "MobileNetV2's convolutions, NCHW",
    "speech_nhwc": "1-D convolutions of speech models",
    "long_windows_nhwc": "Convolutions with long windows",
    "torch": "Eager PyTorch",
    "torch.compile": "`torch.compile`",
}

_HEADLINE_MODELS = (
    "minilm", "resnet50-dynamo", "vit-dynamo", "detr-torchscript", "dinov2-opset17",
    "whisper-dynamo", "piper", "kokoro-pinned", "resnet18-qdq",
)  # fmt: skip
_HEADLINE_DECODER = "smollm2-genai"


def ratio(case: Result) -> float:
    return case.ratio() or 0


def _title(name: str) -> str:
    return _TITLES.get(name, f"`{name}`")


def _median(cases: Iterable[Result]) -> str:
    ratios = [ratio(case) for case in cases]
    return f"{median(ratios):.2f}" if ratios else "-"


def _table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[str]:
    yield f"| {' | '.join(heading)} |"
    yield "|---" * len(heading) + "|"
    yield from (f"| {' | '.join(cells)} |" for cells in rows)
    yield ""


def _decoder_step(case: Result) -> tuple[str, str, str]:
    """The model, "decode" or "prompt", and the context."""
    model, step, _, context = case.name.split()
    return model, step, f"{int(context):,}"


def models(cases: Cases) -> Iterator[str]:
    def times(case: Result) -> tuple[float, float]:
        return case.clarion_ms or 0, case.peers_ms["onnxruntime"]

    def model_row(case: Result) -> list[str]:
        size = " by ".join(map(str, case.shape))
        return [_title(case.name), size, *(f"{ms:.1f}" for ms in times(case)), _median([case])]

    def decoder_row(case: Result) -> list[str]:
        model, step, context = _decoder_step(case)
        speeds = (f"{1e3 * case.elements / ms:.0f}" for ms in times(case))
        return [_title(model), step, context, *speeds, _median([case])]

    yield from _table(
        ["Model", "Batch, by length or side", "Clarion, ms", "CPU provider, ms", "Ratio"],
        (model_row(case) for case in cases if case.family == "model"),
    )
    yield from _table(
        ["SmolLM2", "Step", "Context", "Clarion, tokens/s", "CPU provider, tokens/s", "Ratio"],
        (decoder_row(case) for case in cases if case.family == "language"),
    )


def models_headline(cases: Cases) -> Iterator[str]:
    firsts = {case.name: case for case in reversed(cases)}
    chosen = [firsts[name] for name in _HEADLINE_MODELS if name in firsts]
    yield from _table([_title(c.name) for c in chosen], [[_median([c]) for c in chosen]])

    steps = {_decoder_step(case): case for case in cases if case.family == "language"}
    shown = {key: case for key, case in steps.items() if key[0] == _HEADLINE_DECODER}
    titles = [f"{step.capitalize()}, context {context}" for _, step, context in shown]
    ratios = [_median([case]) for case in shown.values()]
    yield from _table(["SmolLM2", *titles], [[_title(_HEADLINE_DECODER), *ratios]])


def _is_at(dtype: str, elements: int) -> Callable[[Result], bool]:
    return lambda case: case.dtype == dtype and case.elements == elements


def ops(cases: Cases) -> Iterator[str]:
    columns = {size_text(size): _is_at("f32", size) for size in _SIZES}
    columns["Other shapes"] = lambda case: case.elements not in _SIZES
    columns |= {f"{half} 16Mi": _is_at(half, 16 * MI) for half in HALVES}

    def row(title: str, own: Cases) -> list[str]:
        shares = [c.copy_share for c in filter(columns["16Mi"], own) if c.copy_share]
        share = f"{median(shares):.0%}" if shares else "-"
        return [title, *(_median(filter(test, own)) for test in columns.values()), share]

    names = dict.fromkeys(case.name for case in cases)
    rows = (row(f"`{name}`", [case for case in cases if case.name == name]) for name in names)
    yield from _table(["Op", *columns, "Share of copy, 16Mi"], [row("**Median**", cases), *rows])


def ops_headline(cases: Cases) -> Iterator[str]:
    medians = [_median(filter(_is_at("f32", size), cases)) for size in _SIZES]
    yield from _table(["Elements", *map(size_text, _SIZES)], [["Memory-bound ops", *medians]])


def _spreads(title: str, groups: dict[str, list[tuple[float, str]]]) -> Iterator[str]:
    """A row for each group of ratios and their cases' labels."""

    def row(name: str, rated: Sequence[tuple[float, str]]) -> list[str]:
        middle = median(value for value, _ in rated)
        ends = (f"{value:.2f}, `{label}`" for value, label in (min(rated), max(rated)))
        return [_title(name), str(len(rated)), f"{middle:.2f}", *ends]

    heading = [title, "Cases", "Median", "Lowest", "Highest"]
    yield from _table(heading, (row(*group) for group in groups.items()))


def products(cases: Cases) -> Iterator[str]:
    groups: dict[str, list[tuple[float, str]]] = {}
    for case in cases:
        groups.setdefault(case.group or case.family, []).append((ratio(case), case.name))
    yield from _spreads("In f32", groups)


def products_headline(cases: Cases) -> Iterator[str]:
    medians = [_median(c for c in cases if c.family == family) for family in ("matmul", "conv")]
    yield from _table(["Matrix products", "Convolutions"], [medians])


def fused(cases: Cases) -> Iterator[str]:
    groups: dict[str, list[tuple[float, str]]] = {}
    for case in cases:
        for peer in case.peers_ms:
            groups.setdefault(peer, []).append((case.ratio(peer) or 0, case.label))
    yield from _spreads("Against", groups)
