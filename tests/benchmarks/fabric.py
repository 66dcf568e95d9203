"""`fabric`: many staged hosts on this machine, and the judgement of thousands. Needs strace."""

import re
import sys
import time
from pathlib import Path

from measure import compare, output, peak_memory

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from fabric_hosts import ON_THE_NETWORK, Hosts, ends
from harness import Staged, write_node

CUT_OFF = 5


def traced_run(binary, folder, count, cut_off=None):
    """The first host's report, and the most connections and transfers of any host.

    Each end of a connection sends one set of terms, and each transfer is one order to a worker."""
    tree = write_node(folder, "one-switch", {})
    start = time.perf_counter()
    with Hosts(count) as hosts:
        for rank in range(count):
            tracer = ["strace", "-z", "-s", "120", "-e", "trace=sendto", "-o", folder / f"trace-{rank}", binary]
            staged = Staged(tree, () if rank == cut_off else ON_THE_NETWORK)
            hosts.start(rank, staged, "--json", timeout=600, command=tracer)
        report, *_ = [hosts.report(rank, timeout=700) for rank in range(count)]
    traces = [(folder / f"trace-{rank}").read_text() for rank in range(count)]
    connections = max(trace.count(r"{\"terms") for trace in traces)
    transfers = max(len(re.findall(r'"{\\"order.*"move.*MSG_DONTWAIT', trace)) for trace in traces)
    title = f"fabric, {count} hosts" + ("" if cut_off is None else ", one cut off")
    seconds = time.perf_counter() - start
    print(f"{title:62} {seconds:8.1f} s; a host's most: {connections} connections, {transfers} transfers", flush=True)
    return report, (connections, transfers)


def many_hosts(binary, folder):
    few, work_of_few = traced_run(binary, folder, 8)
    many, work_of_many = traced_run(binary, folder, 64)
    assert (few["verdict"], many["verdict"], work_of_many) == ("ready", "ready", work_of_few)
    faulty, _ = traced_run(binary, folder, 64, CUT_OFF)
    alarms = [item["code"] for item in faulty["findings"] if item["status"] != "info"]
    assert (ends(faulty["suspects"]), alarms) == ([(CUT_OFF, "mlx5_0")], ["peer-unreachable"])
    print(f"    {faulty['summary']}")


def judgement(binary, _folder):
    build = Path(binary).parent
    output(["cmake", "--build", build, "--target", "fabric-judge"], check=True)
    program = build / "tests/fabric-judge"

    def seconds_for(hosts, *fault):
        seconds, named = output([program, hosts, *fault], text=True, check=True).splitlines()
        assert named.startswith("fabric-split: gpu[0000-" if fault else "roce-mtu-mismatch: gpu0005 mlx5_3")
        return float(seconds)

    print(
        f"{'fabric, judging 4,096 hosts that are split in halves':62} {seconds_for(4096, 'split'):8.3f} s; target 1 s"
    )
    title = "fabric, judging 4,096 hosts with 8 rails"
    compare(f"{title} / 410", lambda: seconds_for(4096), lambda: seconds_for(410), "10, and 2 s", rounds=9)
    peak_memory(title, [program, 4096], "256")
