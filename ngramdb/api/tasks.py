"""Methods that put the model to work."""

from ngramdb.api.handle import Handle


class Tasks(Handle):
    pass
