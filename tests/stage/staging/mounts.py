"""The staged file system. Everything is made under `root`, a tmpfs, which then becomes /."""

import ctypes
import glob
import os
import re
import stat

from .files import copy, link, read, remove, system, write

OWN_ETC = "modprobe.d modules-load.d modules libibverbs.d nccl.conf gdr-doctor.conf ucx security/limits.d".split()
CLONE_NEWNS, CLONE_NEWUTS, MNT_DETACH = 0x20000, 0x4000000, 2
MS_BIND, MS_REC, MS_UNBINDABLE, MS_PRIVATE = 0x1000, 0x4000, 0x20000, 0x40000


def mount(kind, source, target, flags=0, data=None):
    os.makedirs(target, exist_ok=True)
    system("mount", source, target, kind, ctypes.c_ulong(flags), data)


def bind(source, target):
    """Show a file or folder, with all that is mounted beneath it, at a new path."""
    if os.path.isdir(source):
        os.makedirs(target, exist_ok=True)
    elif not os.path.exists(target):
        write(target, "")
    system("mount", source, target, None, ctypes.c_ulong(MS_BIND | MS_REC), None)


def overlay(root, lower, target):
    """Show lower at target, with all changes kept in memory."""
    scratch = f"{root}/.stage/changes/{target.replace('/', '-')}"
    mount(None, lower, f"{scratch}/lower", MS_BIND)
    os.mkdir(f"{scratch}/upper")
    os.mkdir(f"{scratch}/work")
    mount(
        "overlay",
        "overlay",
        root + target,
        data=",".join(f"{part}dir={scratch}/{part}" for part in ("lower", "upper", "work")),
    )
    system("umount2", f"{scratch}/lower", MNT_DETACH)


def stage_root(root, tree):
    """The real folders, without the marks that a container leaves at the top and in /run."""
    mount("tmpfs", "root", root, data="mode=755")
    mount(None, None, root, MS_UNBINDABLE)
    for entry in os.scandir("/"):
        if entry.is_symlink():
            link(os.readlink(entry.path), root + entry.path)
        elif entry.is_dir() and entry.name not in ("sys", "proc", "dev", "run", "etc", "boot", ".stage"):
            mount(None, entry.path, root + entry.path, MS_BIND | MS_REC)
    mount(None, None, root, MS_PRIVATE)  # overlayfs refuses layers on an unbindable mount
    os.makedirs(f"{root}/run/lock")
    os.chmod(f"{root}/run/lock", 0o1777)
    overlay(root, "/etc", "/etc")
    for name in OWN_ETC:
        remove(f"{root}/etc/{name}")
    for name in {"etc", "run", "boot", ".dockerenv"} & set(os.listdir(tree)):
        copy(f"{tree}/{name}", f"{root}/{name}")


def stage_proc(root, tree, process_count):
    mount("proc", "proc", f"{root}/.stage/proc")
    os.mkdir(f"{root}/proc")
    if os.path.isdir(f"{tree}/proc"):
        copy(f"{tree}/proc", f"{root}/proc")
    # Processes yet to start get their folders too, as links that dangle until then.
    last = int(read("/proc/sys/kernel/pid_max"))
    pids = [pid if pid < last else pid - last + 300 for pid in range(os.getpid(), os.getpid() + process_count)]
    shared = "self thread-self mounts net stat meminfo uptime loadavg filesystems cgroups 1 sys/vm sys/fs".split()
    shared += [f"sys/kernel/{name}" for name in "random pid_max cap_last_cap ngroups_max overflowuid".split()]
    os.makedirs(f"{root}/proc/sys/kernel", exist_ok=True)
    for name in [*shared, os.getppid(), *pids]:
        try:
            os.symlink(f"/.stage/proc/{name}", f"{root}/proc/{name}")
        except FileExistsError:
            pass


def stage_devices(root, options):
    tree = options.tree
    overlay(root, f"{tree}/sys", "/sys")
    os.mkdir(f"{root}/dev")
    if os.path.isdir(f"{tree}/dev"):
        copy(f"{tree}/dev", f"{root}/dev")
    for name in ("null", "zero", "full", "random", "urandom", "tty"):
        bind(f"/dev/{name}", f"{root}/dev/{name}")
    mount("tmpfs", "tmpfs", f"{root}/dev/shm")
    for name, target in ("fd", ""), ("stdin", "/0"), ("stdout", "/1"), ("stderr", "/2"):
        link(f"/proc/self/fd{target}", f"{root}/dev/{name}")
    renumber_devices(root, tree)
    for path in glob.glob(f"{root}/sys/bus/pci/devices/*/config") if options.user else []:
        os.truncate(path, min(64, os.path.getsize(path)))


def renumber_devices(root, tree):
    """Every staged device is the null device. Make sysfs and /proc/devices agree, where they agreed with the tree."""

    def major(path):
        return os.major(os.stat(path).st_rdev) if os.path.exists(path) else None

    nodes = {"gdrdrv": "gdrdrv", "nvidia": "nvidiactl", "nvidiactl": "nvidiactl", "nvidia-uvm": "nvidia-uvm"}
    nulled = {(major(f"{tree}/dev/{node}"), name) for name, node in nodes.items()}
    for path in glob.glob(f"{root}/sys/class/infiniband_verbs/*/dev"):
        number = int(read(path).split(":")[0])
        if major(f"{tree}/dev/infiniband/{path.split('/')[-2]}") == number:
            nulled.add((number, "infiniband_verbs"))
            write(path, "1:3\n")
            if os.path.exists(event := path[:-3] + "uevent"):
                write(event, re.sub(r"MAJOR=\d+\nMINOR=\d+", "MAJOR=1\nMINOR=3", read(event)))
    if os.path.exists(path := f"{root}/proc/devices"):
        row = re.compile(r"^ *(\d+) (\S+)$", re.M)
        text = row.sub(lambda m: f"  1 {m[2]}" if (int(m[1]), m[2]) in nulled else m[0], read(path))
        write(path, text.replace("  1 mem\n", ""))


def stage_program(root, options):
    """Show the program at an open path if the way to it is closed to the user, so that it can run itself again."""
    program = folder = os.path.realpath(options.command[0])
    while options.user and "/" in options.command[0] and os.path.isfile(program) and folder != "/":
        folder = os.path.dirname(folder)
        if not os.stat(folder).st_mode & stat.S_IXOTH:
            options.command[0] = f"/.stage/bin/{os.path.basename(program)}"
            bind(program, root + options.command[0])
            return


def enter(root):
    here = os.getcwd()
    os.mkdir(f"{root}/.stage/old")
    system("pivot_root", root, f"{root}/.stage/old")
    os.chdir(here if os.path.isdir(here) else "/")
    system("umount2", "/.stage/old", MNT_DETACH)
    if os.path.exists("/proc/sys/kernel/hostname"):
        name = read("/proc/sys/kernel/hostname").strip()
        system("sethostname", name, len(name))
