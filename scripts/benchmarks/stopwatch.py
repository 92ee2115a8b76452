"""`stopwatch.py INPUT OUTPUT COMMAND...` runs a command, and prints its seconds and its peak memory in megabytes.

On Linux, a process starts with its parent's peak memory. So commands start from this small process, and not from the
benchmark, which holds whole corpora.
"""

import resource
import subprocess
import sys
import time

with open(sys.argv[1]) as source, open(sys.argv[2], "w") as sink:
    started = time.perf_counter()
    status = subprocess.call(sys.argv[3:], stdin=source, stdout=sink)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
sys.exit(status)
