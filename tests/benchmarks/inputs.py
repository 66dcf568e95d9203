"""On large logs and large fleets."""

import json
import random

import node
from measure import ROOT, compare, output, peak_memory, timed

# What NCCL_DEBUG=INFO prints while all is well. Two lines in six have a keyword, and so are looked at closely.
LINES = [
    "NCCL INFO Channel {n:02}/0 : {r}[{g}] -> {p}[{g}] [send] via NET/IB/{g}/GDRDMA",
    "NCCL INFO Channel {n:02}/0 : {r}[{g}] -> {p}[{g}] via P2P/CUMEM/read",
    "NCCL INFO AllReduce: opCount {p:x} sendbuff 0x7f{r:010x} recvbuff 0x7f{p:010x} count 1048576 datatype 7 op 0 root 0 comm 0x55{p:010x} [nranks=1024] stream 0x55{r:010x}",
    "NCCL INFO Trees [0] {p}/-1/-1->{r}->{n} [1] {p}/-1/-1->{r}->{n} [2] {p}/-1/-1->{r}->{n}",
    "NCCL INFO comm 0x55{p:010x} rank {r} nranks 1024 cudaDev {g} busId {g}1000 commId 0x{r:016x} - Init COMPLETE",
    "NCCL INFO 4194304 Bytes -> Algo 1 proto 2 time {p}.{n}",
]
ERROR = (
    "700: gpu087:1:2 [4] NCCL WARN NET/IB : Got completion from peer x with error 4, opcode 0, len 0, vendor err 81\n"
)


def write_log(path, size, ranks=1024):
    """Returns the block of lines that it repeats. The log ends in one error."""
    pick = random.Random(1).randrange
    lines = ((pick(ranks), line) for _ in range(12 * ranks) for line in LINES)
    block = "".join(
        f"{r:4}: gpu{r // 8:03}:{4000 + r}:{5000 + r} [{r % 8}] {line.format(r=r, g=r % 8, p=pick(1024), n=pick(32))}\n"
        for r, line in lines
    )
    with open(path, "w") as log:
        log.writelines([block] * (size // len(block)) + [block[: size % len(block)], "\n", ERROR])
    return block


def job_log(binary, folder):
    write_log(folder / "large", 10**9)
    write_log(folder / "small", 10**8)
    write_log(folder / "wide", 10**8, ranks=10_240)
    (folder / "keywords").write_bytes(output([binary, "explain", "--keywords"]))
    small, large, wide = ([binary, "job", "--json", "--log", folder / name] for name in ("small", "large", "wide"))
    report = json.loads(output(large))
    assert (report["uses_gdr"], len(report["hosts"])) == ("partly", 128)
    for title, words, target in ("its keywords", ["-f", folder / "keywords"], "3"), ("one word", ["GDRDMA"], "none"):
        grep = timed(["grep", "-cF", *words, folder / "large"], env={"LC_ALL": "C"})
        compare(f"job --log on 1 GB / grep -cF for {title}", timed(large), grep, target, 3)
    peak_memory("  its memory on 1 GB from 1,024 ranks", large, "64")
    peak_memory("  on 100 MB from 1,024 ranks", small, "the same")
    peak_memory("  on 100 MB from 10,240 ranks", wide, "at most 10 times that")


def explain(binary, folder):
    write_log(folder / "small", 10**8)
    block = write_log(folder / "large", 10**9)
    (folder / "keywords").write_bytes(output([binary, "explain", "--keywords"]))
    small, large = ([binary, "explain", "--json", "--log", folder / name] for name in ("small", "large"))
    assert [match["host"] for match in json.loads(output(large))["matches"]] == ["gpu087"]
    grep = ["grep", "-cF", "-f", folder / "keywords", folder / "large"]
    compare("explain on a 1 GB log / grep -cF for its keywords", timed(large), timed(grep, env={"LC_ALL": "C"}), "3", 3)
    compare("explain on 1 GB / on 100 MB", timed(large), timed(small), "10", 3)
    peak_memory("  its memory on 1 GB", large, "64")
    peak_memory("  on 100 MB", small, "the same")
    channels = "".join(line for line in block.splitlines(keepends=True) if "/GDRDMA" in line)
    with open(folder / "large", "w") as log:
        log.writelines([channels] * (10**9 // len(channels)))
    assert json.loads(output(large))["matches"] == []
    compare(
        "explain on 1 GB of healthy channel lines / grep -cF", timed(large), timed(grep, env={"LC_ALL": "C"}), "3", 3
    )
    (folder / "large").write_text("x" * 10**8 + ERROR)
    peak_memory("  on one line of 100 MB", large, "the same")


def fleet(binary, folder):
    def report(name, **overrides):
        node.build(node.load("xe9680-h100"), folder / name, overrides)
        return output([ROOT / "tests/stage/stage", folder / name, "--", binary, "--json"]).decode()

    usual, odd = report("usual"), report("odd", modules={"nvidia_peermem": "installed"})
    for count in 10_000, 100_000:
        with open(folder / str(count), "w") as file:
            file.writelines((odd if n == 4242 else usual).replace("node01", f"gpu{n:06}") for n in range(count))
    small, large = ([binary, "fleet", "--json", folder / name] for name in ("10000", "100000"))
    summary = json.loads(output(large))
    assert (summary["nodes"], [item["hosts"] for item in summary["outliers"]]) == (100_000, [["gpu004242"]])
    title = f"fleet on 10,000 reports of {len(usual) // 1000} kB / jq -r .verdict"
    compare(title, timed(small), timed(["jq", "-r", ".verdict", small[-1]]), "0.7", 3)
    (folder / "files").mkdir()
    files = [folder / f"files/{n}.json" for n in range(10_000)]
    for n, file in enumerate(files):
        file.write_text(usual.replace("node01", f"gpu{n:06}"))
    in_files = timed([binary, "fleet", "--json", folder / "files"])
    compare("  each in a file of its own", in_files, timed(["jq", "-r", ".verdict", *files]), "0.7", 3)
    compare("fleet on 100,000 / on 10,000", timed(large), timed(small), "10", 3)
    peak_memory("  its memory on 10,000", small, "256")
    peak_memory("  on 100,000", large, "none")
