"""The command's limits and user."""

import os
import pwd
import re
import resource
import sys

from .files import libc, read, write
from .options import UNLIMITED


def stage_limits(root, memlock):
    real = min(memlock, resource.getrlimit(resource.RLIMIT_MEMLOCK)[1] & UNLIMITED)
    resource.setrlimit(resource.RLIMIT_MEMLOCK, (resource.RLIM_INFINITY if real == UNLIMITED else real,) * 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    write(f"{root}/.stage/memlock", f"{real} {memlock}\n")
    shown = f"{'unlimited' if memlock == UNLIMITED else memlock:<21}"
    write(
        f"{root}/.stage/limits",
        re.sub(r"(Max locked memory +)\S+ +\S+ +", rf"\g<1>{shown}{shown}", read("/proc/self/limits")),
    )


def become(uid):
    try:
        user = pwd.getpwuid(uid)
        os.initgroups(user.pw_name, user.pw_gid)
        name, gid, home = user.pw_name, user.pw_gid, user.pw_dir
    except KeyError:
        os.setgroups([])
        name, gid, home = str(uid), uid, "/"
    os.environ.update(USER=name, LOGNAME=name, HOME=home)
    os.setgid(gid)
    os.setuid(uid)


def run(command, uid):
    for number in (13, 25):  # Python ignores SIGPIPE and SIGXFSZ, and that would be inherited
        libc.signal(number, None)
    try:
        if uid:
            become(uid)
        os.execvp(command[0], command)
    except OSError as error:
        print(f"stage: {command[0]}: {error.strerror}", file=sys.stderr)
        return 127 if isinstance(error, FileNotFoundError) else 126
