"""Read, tokenize and count on a Dask cluster. The client, which has the store, only plans the work and writes.

1. The files are divided into *assignments*. Each is the text that one task on one worker counts.
2. The task gives a *part*: sorted counts, with word ids of their own. A huge vocabulary makes it give several.
3. The client fetches each part's *outline*, which is its words and a sample of its keys. From those it makes one
   vocabulary, and divides the keys of each order into *key ranges* of about equal size.
4. In the *shuffle*, workers cut every part into those ranges, and add up the pieces of each range.
5. The client fetches the sums in key order. They are a pass, as `counting` defines it, and are written like any other.
"""
