"""The one kind of error that users are meant to read."""


class SubsimError(Exception):
    """A fault in the input, the settings or the machine. The message gives the cause and the fix.

    Running again unchanged would fail again, so Airflow does not retry it.
    """


class NothingToPublish(SubsimError):
    """The home holds no comments, or none in the period asked for."""
