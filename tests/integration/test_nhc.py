"""The check for LBNL Node Health Check, with a stand-in for NHC's die and with NHC's own PATH."""

import re

import pytest
from harness import ROOT

SETUP = f"""die() {{ echo die "$@"; }}; source {ROOT}/packaging/examples/nhc/gdr_doctor.nhc
            mount -t tmpfs none /usr/local/bin; PATH=/sbin:/usr/sbin:/bin:/usr/bin"""
INSTALL = "ln -s $GDR /usr/local/bin/gdr-doctor"


@pytest.mark.parametrize(
    "node, install, expected",
    [
        ({}, INSTALL, "0\n"),
        ({"ports": {"all": "down"}}, INSTALL, "die 1 port-down: .*mlx5_0.*\n1\n"),
        ({}, ":", "die 1 gdr-doctor is not installed.*\n1\n"),
    ],
    ids=["healthy", "broken", "not-installed"],
)
def test_verdict(staged, node, install, expected):
    assert re.fullmatch(expected, staged(**node).shell(f"{SETUP}; {install}; check_gdr_doctor; echo $?").stdout)


def test_a_config_that_disarms_it_is_logged(staged):
    result = staged().shell(f"{SETUP}; {INSTALL}; echo nic=mlx5_7 >/etc/gdr-doctor.conf; check_gdr_doctor; echo $?")
    assert result.stdout == "0\n" and "NOT CHECKING" in result.stderr
