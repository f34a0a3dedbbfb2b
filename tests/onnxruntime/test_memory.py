"""The process's resident memory while a decoder's cache grows."""

import multiprocessing
import unittest
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from tools.provider.memory import peak_bytes, resident_bytes
from tools.provider.session import clarion_session, cpu_session

from .support import make_model, plain_options

CACHE_BYTES = 72 << 20
STEPS = 64


def growth_of_a_loop(open_session, count):
    """By how much this process grows while `count` tensors go in as past and out as present."""
    row = np.ones((1, CACHE_BYTES // (4 * count * STEPS)), np.float32)
    names = [f"past{k}" for k in range(count)]
    nodes = " ".join(f"present{k} = Concat<axis = 0>(past{k}, row)" for k in range(count))
    inputs = dict.fromkeys([*names, "row"], row)
    model = make_model(nodes, inputs, outputs=[f"present{k}" for k in range(count)])
    session = open_session(model, plain_options())
    session.run(None, inputs)  # The compiler's memory is not the loop's.

    before = most = resident_bytes()
    peak_before = peak_bytes()
    for _ in range(STEPS - 1):
        inputs.update(zip(names, session.run(None, inputs), strict=True))
        most = max(most, resident_bytes())
    if peak_bytes() > peak_before:
        most = peak_bytes()
    np.testing.assert_array_equal(inputs["past0"].sum(axis=0), STEPS * row[0])
    return most - before


def in_a_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


class GrowingCache(unittest.TestCase):
    def test_the_process_grows_by_at_most_three_caches_more_than_on_the_cpu_provider(self):
        for count in (60, 1):
            with self.subTest(tensors=count):
                ours = in_a_new_process(growth_of_a_loop, clarion_session, count)
                theirs = in_a_new_process(growth_of_a_loop, cpu_session, count)
                self.assertLessEqual(ours - theirs, 3 * CACHE_BYTES, (ours >> 20, theirs >> 20))
