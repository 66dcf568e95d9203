"""On a large bug report and a large sosreport, of a staged XE9680."""

import gzip
import io
import json
import random
import tarfile

import node
from measure import compare, output, peak_memory, timed

RULE = "_" * 44
KERNEL_LINES = [
    'audit: type=1400 audit({n}.{r}:{r}): apparmor="STATUS" operation="profile_replace" name="snap.{n:x}" pid={r}',
    "docker0: port {r}(veth{n:x}) entered forwarding state",
    "IPv6: ADDRCONF(NETDEV_CHANGE): veth{n:x}: link becomes ready",
    "python[{r}]: segfault at {n:x} ip 00007f{n:010x} sp 00007ffd{n:08x} error 4 in libc.so.6",
]


def kernel_lines(size):
    pick = random.Random(1).randrange
    lines = (line.format(n=pick(1 << 32), r=pick(9999)) for _ in range(10_000) for line in KERNEL_LINES)
    block = "".join(f"[{number:5}.{pick(10**6):06}] {line}\n" for number, line in enumerate(lines))
    return (block * (size // len(block) + 1))[:size] + "\n"


def write_bug_report(path, bus, size, dmesg_size):
    """The kernel's ring buffer bounds dmesg, so a large report is large through the logs that it copies."""
    sections = [
        f"/usr/bin/lspci -nnDvvvxxxx\n\n{bus}",
        f"Scanning kernel log files for NVIDIA kernel messages:\n{kernel_lines(size - dmesg_size - len(bus))}",
        f"dmesg:\n\n{kernel_lines(dmesg_size)}",
        "End of NVIDIA bug report log file.",
    ]
    path.write_bytes(gzip.compress("".join(f"{RULE}\n\n{section}\n" for section in sections).encode(), 1))


def write_sosreport(path, bus, size):
    log = kernel_lines(size // 40).encode()
    members = {f"var/log/messages-{number}": log for number in range(40)}
    members |= {f"sys/kernel/slab/{number}/size": b"64\n" for number in range(size // 20_000)}
    members |= {"sos_commands/pci/lspci_-nnvv": bus.encode(), "sos_commands/kernel/dmesg": log[: 1 << 20]}
    with tarfile.open(path, "w:xz", preset=0) as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(f"sosreport-node01/{name}")
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))


def ticket_files(binary, folder):
    node.build(node.load("xe9680-h100"), folder / "tree", {})
    lspci = ["lspci", "-A", "linux-sysfs", "-O", f"sysfs.path={folder}/tree/sys/bus/pci"]
    dumps, decoded = (output([*lspci, options], text=True) for options in ("-nnDvvvxxxx", "-nnvv"))
    write_bug_report(folder / "small.gz", dumps, 10**7, 10**6)
    write_bug_report(folder / "large.gz", dumps, 10**8, 10**7)
    write_bug_report(folder / "dmesg.gz", dumps, 10**8, 9 * 10**7)
    write_sosreport(folder / "small.tar.xz", decoded, 2 * 10**7)
    write_sosreport(folder / "large.tar.xz", decoded, 2 * 10**8)

    def ours(name):
        assert len(json.loads(output([binary, "--json", folder / name]))["gpus"]) == 8
        return timed([binary, "--json", folder / name])

    def zcat(name):
        return timed(["sh", "-c", f"zcat {folder / name} | wc -l"])

    compare("a bug report of 100 MB / zcat | wc -l", ours("large.gz"), zcat("large.gz"), "2", 5)
    peak_memory("  its memory", [binary, folder / "large.gz"], "100")
    compare("  one that is nearly all dmesg", ours("dmesg.gz"), zcat("dmesg.gz"), "2", 5)
    compare("a bug report of 100 MB / of 10 MB", ours("large.gz"), ours("small.gz"), "12", 5)
    listing = timed(["tar", "-tf", folder / "large.tar.xz"])
    compare("a sosreport of 200 MB / tar -t", ours("large.tar.xz"), listing, "1.5", 3)
    compare("a sosreport of 200 MB / of 20 MB", ours("large.tar.xz"), ours("small.tar.xz"), "12", 3)
