"""Read, tokenize, count, sum and cut on a Dask cluster. The client, which has the store, only writes.

1. The files are divided into *assignments*. Each is the text that one worker reads.
2. A worker counts an assignment, a task for each segment. A task's result is a *bundle*: some sorted counts, with word
   ids of their own. It stays on the worker, and the client gets only a sample of its keys.
3. By those samples, the client divides the keys into ranges. Tasks slice the bundles by range, and sum the slices,
   until one bundle has all the counts of a range. That task also leaves out the rare n-grams.
4. The client fetches those bundles in order. From there on they are spilled and written as its own segments would be.
"""
