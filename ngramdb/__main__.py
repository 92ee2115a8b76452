"""Start the command line as a process of its own."""

import gc
import os


def start() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads would spin while ours start
    gc.set_threshold(100_000)  # imports make many objects and no garbage, so looking for it only slows them
    from ngramdb.cli.main import main

    try:
        main()
    finally:
        gc.freeze()  # or Python would search all those objects once more on its way out


if __name__ == "__main__":
    start()
