"""For tests in which a worker hangs or is killed."""

from pathlib import Path

# For a run that is meant to time out. The limit is long enough for a busy machine, and the stage skips the wait.
TIMEOUT = 60
SKIP_HANGS = ("--hangs", "skip")
# What a stand-in does before it hangs, as shell code, for a hang that no stand-in causes.
NOTICE_OF_HANG = "mkdir /dev/shm/standin-hangs"
# For setting the stage on a busy machine. A hung call would sleep for ten minutes.
SLACK = 10


def survivors(mark):
    """The processes that have this text in their environment."""
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        try:
            if mark.encode() in path.read_bytes():
                found.append(path.parent.name)
        except OSError:  # it has just ended
            continue
    return found
