"""The capability decoder against lspci. GDR_LSPCI_DUMPS adds dumps made with `lspci -xxxx`, separated by colons."""

import os
import re
from pathlib import Path

import pytest
from harness import BINARY, execute, need_programs

ACS_BITS = ["SrcValid", "TransBlk", "ReqRedir", "CmpltRedir", "UpstreamFwd", "EgressCtrl", "DirectTrans"]


def functions(dump, option):
    blocks = execute(["lspci", "-F", dump, "-D", option]).stdout.split("\n\n")
    return {block.split()[0]: block for block in blocks if block.strip()}


@pytest.mark.parametrize("dump", [None, *filter(None, os.environ.get("GDR_LSPCI_DUMPS", "").split(":"))])
def test_decoder_agrees_with_lspci(tree, scratch, dump):
    need_programs("lspci")
    if not dump:
        dump, sysfs = scratch / "dump", tree("dgx-a100", acs={"all": "001d", "0000:02:00.0": "0060"}) / "sys/bus/pci"
        dump.write_text(execute(["lspci", "-A", "linux-sysfs", "-O", f"sysfs.path={sysfs}", "-D", "-xxxx"]).stdout)
    decoded = functions(dump, "-vvv")
    assert decoded
    for address, block in functions(dump, "-xxxx").items():
        space = bytes.fromhex("".join(re.findall(r"^[0-9a-f]+: (.*)$", block, re.M)))
        acs, *offsets = map(
            int, execute([Path(BINARY).parent / "tests/decode-config"], input=space, text=False).stdout.split()
        )
        assert offsets == [int(at, 16) for at in re.findall(r"Capabilities: \[(\w+)", decoded[address])], address
        control = re.search(r"ACSCtl:(.*)", decoded[address])
        assert acs == (
            sum(1 << bit for bit, name in enumerate(ACS_BITS) if f"{name}+" in control[1]) if control else -1
        ), address
