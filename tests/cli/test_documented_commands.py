"""Each line of the manual's shell examples that starts with the program is run on a healthy node of eight GPUs.

What it must print follows from its form, by the rows of FORMS. A page can ask for more, or describe a form that has no
row, with a comment at the end of the line:

    gdr-doctor --prove gdrcopy  # prints: works (measured)
"""

import re
import shlex
import shutil

import pytest
from harness import Staged, run, valid, write_node
from test_docs import COMMANDS, LOG, PAGES

pytestmark = [pytest.mark.slow, pytest.mark.same_paths]

# A pattern for the line, once it names its command and its format -> one that the output must have. All that fit apply.
FORMS = {
    r"^check text (?!.*--(passive|sysroot|version|help))": r"^READY  GPUDirect RDMA works",
    r"^check text .*--(passive|sysroot)": r"^LIKELY READY  ",
    r"^check text .*--gpu ": r"of them checked",
    r"^check text .*--bandwidth": r"^GPU7 and mlx5_7( +[\d.]+){3}$",
    r"^check text .*--prove \S*nccl": r"nccl +yes \(measured\)",
    r"^check text .*--prove \S*gdrcopy": r"gdrcopy +works \(measured\)",
    r"^check text .*--require \S*nccl": r"^ok +nccl +yes",
    r"^check text .*--version": r"\Agdr-doctor \d+\.\d+\.\d+\n\Z",
    r"^check json (?!.*--(passive|sysroot))": r'"verdict": ?"ready"',
    r"^check json .*--(passive|sysroot)": r'"verdict": ?"likely-ready"',
    r"^check json .*--bandwidth": r'"to_gpu_gbps": ?\d',
    r"^check line ": r"\A(likely-)?ready: .*\n\Z",
    r"^check labels ": r"^feature\.node\.kubernetes\.io/gdr-doctor\.ready=true$",
    r"^check prometheus ": r'^gdr_doctor_verdict{verdict="(likely-)?ready"} 1$',
    r"^capture (?!.*--no-redact)": r'"redacted": ?true',
    r"^topo text ": r"^mlx5_7 .*PXB\*",
    r"^topo dot ": r"\A(digraph|<\?xml)[\s\S]*mlx5_7",
    r"^explain text .*job\.log": r"^Line 2 on gpu01, from NCCL$",
    r"^explain text .*\"": r"^Line 1, from \w+",
    r"^explain text explain [a-z-]+$": r"gdr-doctor explain [a-z-]+$|^ *Fix",
    r"^diff text ": r"^No difference$",
    r"^diff json ": r'"changes": ?\[\]',
    r"^fleet text ": r"^1 node: 1 ready$",
    r"^fleet json ": r'"nodes": ?1\b',
    r"^fleet csv ": r"\Ahost,.*\nnode01,current,ready,",
    r"^list text ": r"^gpu\.present +\w",
    r"^help |--help": r"^Usage: gdr-doctor ",
}
SCHEMAS = {"check": "report", "capture": "capture", "diff": "diff", "fleet": "fleet"}
PRELUDE = 'gdr-doctor() { $GDR "$@"; }; sudo() { "$@"; }; set -eo pipefail'


def command_lines(blocks):
    lines = {line.strip() for block in blocks for line in block.splitlines()}
    ours = {line for line in lines if re.match(r"(sudo )?gdr-doctor\b", line)}
    return sorted({re.sub(r"\s+#(?! prints: ).*", "", line) for line in ours})


def documented_lines():
    return command_lines(block for page in PAGES for block in re.findall(r"```sh\n(.*?)```", page.read_text(), re.S))


def lines_of_fixes():
    codes = re.findall(r"^\| `(.+?)`", run("list", "--format", "markdown").stdout, re.M)
    return command_lines(run("explain", code).stdout.replace("Fix:", "") for code in codes)


def command_and_format(arguments):
    command = next((name for name in [*COMMANDS, "help"] if arguments.split()[:1] == [name]), "check")
    if command == "capture" or "--json" in arguments:
        return command, "json"
    named = re.search(r"--format[ =](\w+)", arguments)
    return command, named[1] if named else "text"


@pytest.fixture(scope="module")
def node_and_files(tmp_path_factory, can_stage):
    """The node, and a folder with the files that the examples name."""
    node = Staged(write_node(tmp_path_factory.mktemp("node"), "dgx-a100", {}), ("--with", "libgdrapi"))
    files = tmp_path_factory.mktemp("files")
    script = f"""{PRELUDE}; gdr-doctor capture -o node.json; cp node.json before.json; cp node.json after.json
                 mkdir reports; gdr-doctor --json -o reports/1.json; echo node01 >hosts.txt
                 cp reports/1.json good.json; cp -r reports before; cp -r reports after
                 echo {shlex.quote(LOG)} >job.log; ln -s {node.tree} unpacked"""
    assert node.shell(script, cwd=files).returncode == 0
    return node, files


@pytest.mark.parametrize("line", documented_lines())
def test_a_documented_command_prints_what_its_page_says(node_and_files, scratch, line):
    node, files = node_and_files
    shutil.copytree(files, scratch, symlinks=True, dirs_exist_ok=True)
    check_line(node, scratch, line)


def test_the_commands_in_the_usual_fixes_run(node_and_files, scratch):
    lines = lines_of_fixes()
    assert lines
    for line in lines:
        check_line(node_and_files[0], scratch, line)


def check_line(node, scratch, line):
    script, _, promised = (part.strip() for part in line.partition(" # prints: "))
    written = re.search(r"(?: -o | --output | > ?)([\w.-]+)(?!\S)", script)
    if written:
        (scratch / written[1]).unlink(missing_ok=True)

    result = node.shell(f"{PRELUDE}\n{script}", cwd=scratch)

    assert (result.returncode, result.stderr) == (0, "")
    assert not (written and result.stdout)
    output = (scratch / written[1]).read_text() if written else result.stdout
    arguments = script.partition("gdr-doctor")[2].strip()
    command, output_format = command_and_format(arguments)
    expected = [text for form, text in FORMS.items() if re.search(form, f"{command} {output_format} {arguments}")]
    assert expected or promised, "end the line with `  # prints: TEXT`, or add its form to FORMS"
    assert [text for text in expected if not re.search(text, output, re.M)] == [], output
    assert promised in " ".join(output.split())
    if output_format == "json" and command in SCHEMAS:
        valid(SCHEMAS[command], output)
