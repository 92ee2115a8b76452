"""The ledger of what a store has counted, and the changes other than an ingest: remove, merge, import and check.

A command's files pass through four modules in turn:

    survey.py     reads each file for its digest
    recognize.py  pairs each with the source that it is, or that it has grown from
    ledger.py     decides what that means: skip it, count it, count its new part, or refuse it
    jobs.py       describes the parts of files that are then read
"""
