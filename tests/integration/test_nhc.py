"""The check for LBNL Node Health Check, with a stand-in for NHC's die and with NHC's own PATH."""

import re

import pytest
from harness import ROOT

SETUP = f"""die() {{ echo die "$@"; }}; source {ROOT}/packaging/examples/nhc/gdr_doctor.nhc
            mount -t tmpfs none /usr/local/bin; mount -t tmpfs none /var/lib; PATH=/sbin:/usr/sbin:/bin:/usr/bin"""
INSTALL = "ln -s $GDR /usr/local/bin/gdr-doctor"


@pytest.mark.parametrize(
    "node, install, expected",
    [
        ({}, INSTALL, "0\n"),
        ({"ports": {"all": "down"}}, INSTALL, "die 1 port-down: .* \\[at mlx5_0: .*0000:19:00.0, .*\\]\n1\n"),
        ({}, ":", "die 1 gdr-doctor is not installed.*\n1\n"),
    ],
    ids=["healthy", "broken", "not-installed"],
)
def test_verdict(staged, node, install, expected):
    assert re.fullmatch(expected, staged(**node).shell(f"{SETUP}; {install}; check_gdr_doctor; echo $?").stdout)


def test_a_bad_config_is_logged(staged):
    result = staged().shell(f"{SETUP}; {INSTALL}; echo nic=none >/etc/gdr-doctor.conf; check_gdr_doctor; echo $?")
    assert result.stdout == "0\n" and "NOT CHECKING" in result.stderr


def test_a_run_without_a_verdict_does_not_resume_the_node(staged):
    check = "check_gdr_doctor >/dev/null; echo $?"
    steps = [f"echo nic={nics} >/etc/gdr-doctor.conf; {check}" for nics in ("mlx5_7", "none", "mlx5_0", "none")]
    assert staged().shell("; ".join([SETUP, INSTALL, *steps])).stdout.split() == ["1", "1", "0", "0"]
