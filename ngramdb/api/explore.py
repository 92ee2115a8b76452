"""Methods for looking at a corpus."""

from ngramdb.api.handle import Handle


class Explore(Handle):
    pass
