"""Read, tokenize and count on a Dask cluster. The client only writes."""
