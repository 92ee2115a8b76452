"""`stopwatch.py INPUT OUTPUT COMMAND...` runs a command, and prints its seconds, peak megabytes and seconds of CPU.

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
seconds, used = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
print(seconds, used.ru_maxrss / 1024, used.ru_utime + used.ru_stime)
sys.exit(status)
