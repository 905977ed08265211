"""A launcher that never imports TensorFlow itself. Each worker runs its own number of Neg ops."""

import multiprocessing
import os
import sys


def negate(times):
    import tensorflow as tf

    for _ in range(times):
        tf.negative(1.0)


def negate_and_vanish(times):
    negate(times)
    os._exit(0)


def main():
    workers = [
        multiprocessing.get_context(method).Process(target=target, args=(times,))
        for method, target, times in (
            ("fork", negate, 11),
            ("spawn", negate_and_vanish, 12),
            ("forkserver", negate, 13),
        )
    ]
    for worker in workers:
        worker.start()
    pool = multiprocessing.get_context("fork").Pool(1)
    pool.apply(negate, (14,))
    pool.terminate()
    pool.join()
    for worker in workers:
        worker.join()
    sys.exit(max(abs(worker.exitcode) for worker in workers))


if __name__ == "__main__":
    main()
