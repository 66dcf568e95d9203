"""The docs against the program. With GDR_UPDATE_DOCS=1, the generated parts are rewritten."""

import json
import os
import re
from types import SimpleNamespace

import pytest
from fabric_hosts import ON_THE_NETWORK, Hosts
from harness import BINARY, CAPTURES, ROOT, execute, run
from help_pages import man_page, page_of_commands

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = ["check", "list", "topo", "capture", "explain", "job", "fleet", "diff", "fabric"]
NO_ROUTE = {"driver": "proprietary", "modules": {"nvidia_peermem": "installed"}}
DEAD_RAIL = {"ports": {"mlx5_4": "down"}, "write": {"sys/bus/pci/slots/38/address": "0000:4d:00\n"}}
LOG = """\
 8: gpu02:51:60 [0] NCCL WARN NET/IB : Got completion from peer x with error 5, opcode 0, len 0, vendor err 249
 0: gpu01:42:43 [0] NCCL WARN NET/IB : Got completion from peer x with error 4, opcode 0, len 0, vendor err 81
"""


def fleet(staged):
    nodes = [
        ({}, [1, 2, 6, 8, 9, 10]),
        ({"modules": {"nvidia_peermem": "installed"}}, [7]),
        ({"ports": {"all": "init"}}, [3, 4, 5]),
    ]
    reports = [(staged(**node).run("--json").stdout, numbers) for node, numbers in nodes]
    return run(
        "fleet", "-", input="".join(text.replace("node01", f"gpu{n:03}") for text, numbers in reports for n in numbers)
    )


def like(staged):
    system = {"etc/os-release": 'PRETTY_NAME="Ubuntu 22.04.5 LTS"\n'}
    good = staged(write=system).run("--json").stdout
    narrow = staged(write=system, link={"0000:19:00.0": "32x8"})
    (narrow.tree / "good.json").write_text(good)
    text = narrow.run("--like", "good.json", cwd=narrow.tree).stdout
    return SimpleNamespace(stdout=re.sub(r"\d{4}-\d\d-\d\dT[\d:]+Z", "2026-12-01T09:00:00Z", text))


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


def labels(staged):
    """Without the line that says when they expire."""
    lines = staged().run("--passive", "--format", "labels").stdout.splitlines(keepends=True)
    return SimpleNamespace(stdout="".join(line for line in lines if not line.startswith("#")))


EXAMPLES = {
    "dead-rail": lambda staged: staged("xe9680-h100", **DEAD_RAIL).run(),
    "broken": lambda staged: staged("dgx-a100", **NO_ROUTE).run(),
    "labels": labels,
    "topo": lambda staged: staged(acs={"0000:17:01.0": "001d"}, link={"0000:19:00.0": "32x8"}).run("topo"),
    "line": lambda staged: staged("xe9680-h100", **DEAD_RAIL).run("--passive", "--format", "line"),
    "explain": lambda staged: run("explain", "--log", "-", input=LOG),
    "job": job,
    "like": like,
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


def test_page_of_codes_has_every_check_and_its_codes():
    page = (ROOT / "docs/codes.md").read_text()
    checks = json.loads(run("list", "--json").stdout)["checks"]
    names = {name for check in checks for name in [check["id"], *check["codes"]]}
    assert "fabric.links" in names
    assert names <= set(re.findall(r"`(.+?)`", page))


@pytest.mark.slow
@pytest.mark.same_paths
def test_examples_of_output(staged):
    shown = set()

    def fresh(match):
        shown.add(match[1])
        output = EXAMPLES[match[1]](staged).stdout
        assert output, match[1]
        return f"<!-- output: {match[1]} -->\n```text\n{output}```"

    for page in PAGES:
        expect_text(page, re.sub(r"<!-- output: (\S+) -->\n```text\n.*?```", fresh, page.read_text(), flags=re.S))
    assert shown == set(EXAMPLES)


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]+", text))


def test_page_of_commands_and_man_page():
    help_text = run("--help-all").stdout
    expect_text(ROOT / "docs/commands.md", page_of_commands(help_text))
    expect_text(ROOT / "packaging/gdr-doctor.1", man_page(help_text))


def test_page_of_commands_has_every_flag_of_every_command():
    each_help = "".join(run(name, "--help-all").stdout for name in COMMANDS)
    assert flags_in(each_help) <= flags_in((ROOT / "docs/commands.md").read_text())


def test_the_manual_names_only_flags_that_exist():
    of_other_programs = {"--install", "--now", "--hostfile", "--nnodes", "--nproc-per-node", "--prefix", "--gpu-reset"}
    of_the_tests = {"--benchmark", "--nccl", "--hangs"}
    prose = "".join(re.sub(r"<!-- output.*?\n```\n", "", page.read_text(), flags=re.S) for page in PAGES)
    assert flags_in(prose) - flags_in(run("--help-all").stdout) == of_other_programs | of_the_tests


def test_example_config_is_valid_with_every_key_set(scratch):
    text = re.sub(r"^#(?=[a-z])", "", (ROOT / "packaging/examples/gdr-doctor.conf").read_text(), flags=re.M)
    capture = CAPTURES / "ready/staged-roce.json"
    (scratch / "conf").write_text(re.sub(r"^like = .*", f"like = {capture}", text, flags=re.M))
    assert run("--from", capture, "--config", scratch / "conf").returncode == 1
    assert {f"--{key}" for key in re.findall(r"^(\S+) =", text, re.M)} == flags_in(
        run("check", "--help-all").stdout.partition("Policy (")[2]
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


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page):
    """Each link's file, and its anchor if it has one."""
    found = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text())
    return [((page.parent / name).resolve() if name else page, anchor) for name, anchor in found]


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_leads_to_every_page():
    readme, *others = PAGES
    assert set(others) <= {target for target, _ in links(readme)}
