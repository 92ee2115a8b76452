"""Which text a store has counted, so that each line is counted once.

A command's files pass through these modules in turn:

    digests.py   reads each file for its digest
    pairing.py   pairs each with the source that it equals, or that it has grown from
    verdicts.py  says of each whether it is new, the same, grown, edited, or an earlier version
    jobs.py      describes the parts of files that the command then chooses to read; growth.py says where they start
"""
