"""CPU time a call. It imports nothing, so that mplib's own Python can use it too."""

import time


def mean_time(call, arguments):
    """Return the mean time (µs) of a call on each argument, and the results."""
    start = time.process_time()
    results = [call(argument) for argument in arguments]
    return 1e6 * (time.process_time() - start) / len(results), results


def in_turns(*racers, blocks=5):
    """Return `mean_time` for each (call, arguments). They take turns, in blocks."""
    totals, results = [0.0] * len(racers), [[] for _ in racers]
    for block in range(blocks):
        for i, (call, arguments) in enumerate(racers):
            part = arguments[
                block * len(arguments) // blocks : (block + 1) * len(arguments) // blocks
            ]
            mean, answers = mean_time(call, list(part))
            totals[i] += mean * len(part) / len(arguments)
            results[i] += answers
    return list(zip(totals, results, strict=True))
