"""The progress bar."""

import threading
from collections.abc import Iterator, Sequence
from typing import Self

from tqdm import tqdm

from .sweep import Point

_LAYOUT = "{desc}: {percentage:3.0f}%|{bar}| {n_fmt}/{total_fmt} [{elapsed}]"
_TICK_SECONDS = 1


class Progress:
    """Its clock goes on during a long step: the first sizes compile most of the programs."""

    def __enter__(self) -> Self:
        self._bar = tqdm(desc="Loading the model", total=1, bar_format=_LAYOUT, mininterval=1)
        self._is_over = threading.Event()
        self._ticker = threading.Thread(target=self._tick)
        self._ticker.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_over.set()
        self._ticker.join()
        self._bar.close()

    def _tick(self) -> None:
        while not self._is_over.wait(_TICK_SECONDS):
            self._bar.refresh()

    def through(self, points: Sequence[Point]) -> Iterator[Point]:
        self._bar.total = len(points)
        self._bar.set_description_str("Compiling most kernels")
        for point in points:
            yield point
            self._bar.set_description_str("Trying further sizes", refresh=False)
            self._bar.update()
