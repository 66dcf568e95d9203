"""The docs against the program. With GDR_UPDATE_DOCS=1, the generated parts are rewritten."""

import json
import os
import re
from types import SimpleNamespace

import pytest
from fabric_hosts import ON_THE_NETWORK, Hosts
from harness import BINARY, CAPTURES, ROOT, execute, faults, run

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MAN_PAGE = (ROOT / "packaging/gdr-doctor.1").read_text().replace("\\-", "-")
COMMANDS = ["check", "list", "topo", "capture", "explain", "job", "fleet", "diff", "fabric"]
NO_ROUTE = {"driver": "proprietary", "modules": {"nvidia_peermem": "installed"}}
LOG = """\
 8: gpu02:51:60 [0] NCCL WARN NET/IB : Got completion from peer x with error 5, opcode 0, len 0, vendor err 249
 0: gpu01:42:43 [0] NCCL WARN NET/IB : Got completion from peer x with error 4, opcode 0, len 0, vendor err 81
"""


def fleet(staged):
    nodes = [
        ({}, [1, 2, 4, 5, 6]),
        ({"modules": {"nvidia_peermem": "installed"}}, [7]),
        ({"ports": {"all": "init"}}, [3]),
    ]
    reports = [(staged(**node).run("--json").stdout, numbers) for node, numbers in nodes]
    return run(
        "fleet", "-", input="".join(text.replace("node01", f"gpu{n:03}") for text, numbers in reports for n in numbers)
    )


def diff(staged):
    before = staged(counters=True)
    worn = {"sys/class/infiniband/mlx5_0/ports/1/counters/link_downed": "212\n"}
    after = staged(counters=True, driver_version="580.65.06", modules={"nvidia_peermem": "installed"}, write=worn)
    saved = before.tree / "before.json"
    saved.write_text(json.dumps(before.report() | {"time": "2026-11-02T09:00:00Z"}))
    return run("diff", saved, "-", input=json.dumps(after.report() | {"time": "2026-12-01T09:00:00Z"}))


def fabric(staged):
    """The hosts differ only in their ports, so each gets a name in the text."""
    with Hosts(3) as hosts:
        hosts.ports.sort()
        for rank in range(3):
            hosts.start(rank, staged("one-switch", *(() if rank == 1 else ON_THE_NETWORK)))
        text, *_ = [hosts.output(rank) for rank in range(3)]
    for rank, port in enumerate(hosts.ports):
        text = text.replace(f"127.0.0.1:{port}", f"gpu0{rank + 1}")
    return SimpleNamespace(stdout=text)


def job(staged):
    lines = [
        f"{host}:{40 + gpu}:50 [{gpu}] NCCL INFO {text}"
        for host in ("gpu001", "gpu002")
        for gpu in (0, 1)
        for text in (
            "NET/IB : Using [0]mlx5_0:1/IB [1]mlx5_1:1/IB [RO]; OOB eno1:192.0.2.1<0>",
            f"Channel 00/0 : 3[1] -> {gpu}[{gpu}] [receive] via NET/IB/{gpu}/GDRDMA",
        )
    ]
    lines[3] = "gpu001:41:50 [1] NCCL INFO Channel 00/0 : 3[1] -> 1[1] [receive] via NET/IB/0"
    return run("job", "--log", "-", input="\n".join(lines))


EXAMPLES = {
    "healthy": lambda staged: staged("dgx-a100").run(),
    "broken": lambda staged: staged("dgx-a100", **NO_ROUTE).run(),
    "real-gpu": lambda staged: run("--from", CAPTURES / "not-ready/no-rdma-nic.real-h200.json"),
    "topo": lambda staged: staged(acs={"0000:17:01.0": "001d"}, link={"0000:19:00.0": "32x8"}).run("topo"),
    "line": lambda staged: staged("one-switch", *faults("cuInit=802")).run("--format", "line"),
    "explain": lambda staged: run("explain", "--log", "-", input=LOG),
    "job": job,
    "fleet": fleet,
    "diff": diff,
    "fabric": fabric,
}


def expect_text(path, text):
    if os.environ.get("GDR_UPDATE_DOCS"):
        path.write_text(text)
    assert path.read_text() == text, "run the tests with GDR_UPDATE_DOCS=1"


def test_page_of_codes():
    expect_text(ROOT / "docs/codes.md", run("list", "--format", "markdown").stdout)


def test_examples_of_output(staged):
    shown = set()

    def fresh(match):
        shown.add(match[1])
        return f"<!-- output: {match[1]} -->\n```text\n{EXAMPLES[match[1]](staged).stdout}```"

    for page in PAGES:
        expect_text(page, re.sub(r"<!-- output: (\S+) -->\n```text\n.*?```", fresh, page.read_text(), flags=re.S))
    assert shown == set(EXAMPLES)


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", text))


@pytest.fixture(scope="module")
def known_flags():
    return flags_in("".join(run(*command, "--help").stdout for command in [[], *([name] for name in COMMANDS)]))


def test_help_man_page_and_manual_have_the_same_flags(known_flags):
    assert flags_in(MAN_PAGE) == known_flags == flags_in((ROOT / "docs/usage.md").read_text())
    assert all(f".B {command}\n" in MAN_PAGE for command in COMMANDS)


def test_example_config_is_valid_with_every_key_set(scratch):
    text = re.sub(r"^#(?=[a-z])", "", (ROOT / "packaging/examples/gdr-doctor.conf").read_text(), flags=re.M)
    (scratch / "conf").write_text(text)
    assert run("--from", CAPTURES / "ready/staged-roce.json", "--config", scratch / "conf").returncode == 1
    assert {f"--{key}" for key in re.findall(r"^(\S+) =", text, re.M)} == flags_in(
        run("check", "--help").stdout.partition("Policy (")[2].partition("Exit status")[0]
    )


@pytest.mark.parametrize(
    "typed, expected",
    [
        ("to", "topo"),
        ("topo --format d", "dot"),
        ("--ignore no-gpu,acs-r", "no-gpu,acs-redirect"),
        ("fleet --ma", "--max-age"),
    ],
)
def test_completion(typed, expected):
    script = f"""source {ROOT}/packaging/completion.bash; COMP_WORDS=({BINARY} {typed}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
                 _gdr_doctor {BINARY} "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[@]}}" """
    assert execute(["bash", "-c", script]).stdout == f"{expected}\n"


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
