"""The real UCX on soft RoCE judges the prediction's rules for devices, transports and files. One boot serves all."""

import json
import os
from pathlib import Path

import pytest
from harness import BINARY, execute, need, need_programs, valid
from test_guest import HERE, MACHINE
from ucx_combinations import COMBINATIONS

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "gdr-doctor")
# Debian's old release, which only the guest unpacks, and the current one that .ci/run installs from conda-forge.
PREFIXES = {"debian": "/usr", "current": str(CACHE / "mpi")}


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    need_programs("qemu-system-x86_64", "rdma")
    need(Path(PREFIXES["current"], "bin/ucx_info").exists(), "conda-forge's UCX is not installed")
    folder = tmp_path_factory.mktemp("ucx-guest")
    script = ["/usr/bin/python3", "-BS", HERE / "ucx_answers.py", BINARY, *PREFIXES.values()]
    download = ["apt-get", "-qq", "-o", "APT::Sandbox::User=root", "download", "libucx0", "ucx-utils"]
    for command in download, [HERE / "build-standins"], [HERE / "guest-run", "--qemu", MACHINE, "--", *script]:
        done = execute(command, cwd=folder, env={"GUEST_TIMEOUT": "900"}, timeout=1000)
        assert done.returncode == 0, done.stderr
    return json.loads((folder / "ucx.json").read_text())


@pytest.mark.parametrize("release", PREFIXES)
@pytest.mark.parametrize("combination", COMBINATIONS, ids=lambda combination: combination.name)
def test_a_setting_is_blamed_exactly_where_ucx_loses_the_port(answers, release, combination):
    answer = answers[PREFIXES[release]][combination.name]
    report = valid("report", answer["report"])
    ucx_has_the_port = "_verbs/bnxt_re0:1" in answer["ucx"]
    blamed = [item for item in report["findings"] if (item["check"], item["code"]) == ("jobs.ucx", "env-disables-gdr")]
    assert report["consumers"]["ucx"]["version"]
    assert bool(blamed) != ucx_has_the_port, answer["ucx"]
