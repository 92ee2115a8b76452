"""Read, tokenize and count on a Dask cluster. The client, which has the store, merges and writes.

1. The files are divided into *assignments*. Each is the text that one task on one worker counts.
2. The task gives segments, as `counting` defines them: sorted counts, with word ids of their own.
3. The client fetches the segments in order. From there on they are spilled and merged as its own would be.
"""
