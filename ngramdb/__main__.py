"""Start the command line as a process of its own."""

import gc
import os
import sys


class _WithoutUnusedLibraries:
    """PyArrow imports pandas, and Numba SciPy, wherever those are installed. No command has a use for them."""

    def find_spec(self, name: str, *details: object) -> None:
        if name in ("pandas", "scipy") and "distributed" not in sys.modules:  # Dask compares each machine's versions
            raise ModuleNotFoundError(name=name)


def start() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads would spin while ours start
    gc.set_threshold(100_000)  # imports make many objects and no garbage, so looking for it only slows them
    sys.meta_path.insert(0, _WithoutUnusedLibraries())
    from ngramdb.cli.main import main

    try:
        main()
    finally:
        gc.freeze()  # or Python would search all those objects once more on its way out


if __name__ == "__main__":
    start()
