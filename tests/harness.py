"""Runs gdr-doctor, here or on a staged node, and holds each report to the schema and the rules."""

import functools
import json
import os
import shlex
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import jsonschema
import node
import pytest

ROOT = Path(__file__).resolve().parent.parent
STAGE = ROOT / "tests/stage/stage"
CAPTURES = ROOT / "tests/captures"
# It may start with an emulator.
COMMAND = shlex.split(os.environ.get("GDR_DOCTOR", str(ROOT / "build/gdr-doctor")))
BINARY = COMMAND[-1]
EXIT = {"ready": 0, "likely-ready": 0, "not-ready": 1, "unknown": 2}
JOB_VARIABLES = (
    "CUDA_",
    "NCCL_",
    "OFI_",
    "UCX_",
    "FI_",
    "MLX5_",
    "NVSHMEM_",
    "MC_",
    "WITH_NVIDIA",
    "KUBERNETES_",
    "container",
    "NO_COLOR",
)
# Only a guard against hangs: speed is measured by the benchmarks.
HANG_SECONDS = 120


def need(condition, why):
    """A test that cannot run is skipped on a developer's machine, and fails in CI."""
    if not condition:
        (pytest.fail if os.environ.get("GDR_TESTS_STRICT") else pytest.skip)(why)


def need_programs(*names):
    for name in names:
        need(shutil.which(name), f"{name} is not installed")


def environment(extra=None):
    return {key: value for key, value in os.environ.items() if not key.startswith(JOB_VARIABLES)} | (extra or {})


def execute(command, env=None, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "timeout": HANG_SECONDS} | options
    return subprocess.run([str(word) for word in command], env=environment(env), **options)


def run(*arguments, **options):
    return execute([*COMMAND, *arguments], **options)


@functools.cache
def validator(name):
    return jsonschema.Draft7Validator(json.loads((ROOT / f"packaging/schemas/{name}.schema.json").read_text()))


def valid(name, text):
    value = json.loads(text)
    validator(name).validate(value)
    return value


def report_of(result):
    assert result.stdout, result.stderr
    report = valid("report", result.stdout)
    assert (
        report["summary"].startswith(report["root_cause"] or report["verdict"]) or report["policy"]["fail_on"] == "warn"
    )
    if report["policy"]["fail_on"] == "fail":
        assert result.returncode == EXIT[report["verdict"]]
    if report["verdict"] == "ready":
        proven = {p["gpu"] for p in report["pairs"] if any(r["status"] == "works" for r in p["routes"].values())}
        assert proven == set(report["selection"]["gpus"]) != set()
    return report


def outcome(report):
    return report["verdict"], report["root_cause"]


def alarms(report):
    return {finding["code"] for finding in report["findings"] if finding["status"] in ("warn", "fail")}


def finding(report, code=None):
    return next(item for item in report["findings"] if item["code"] == (code or report["root_cause"]))


def write_node(folder, machine, overrides):
    tree = Path(tempfile.mkdtemp(dir=folder))
    tree.chmod(0o755)
    node.build(node.load(machine), tree, overrides)
    return tree


@dataclass
class Staged:
    tree: Path
    options: tuple

    def command(self, *words):
        return [str(word) for word in (STAGE, self.tree, *self.options, "--", *words)]

    def run(self, *arguments, **options):
        return execute(self.command(BINARY, *arguments), **options)

    def report(self, *arguments, **options):
        return report_of(self.run("--json", *arguments, **options))

    def shell(self, script, env=None, **options):
        """$GDR is the binary. A script may start it late, when other tests have used up many process ids."""
        roomy = Staged(self.tree, (*self.options, "--pids", 15000))
        return execute(roomy.command("/bin/bash", "-c", script), env={"GDR": BINARY} | (env or {}), **options)


def faults(*specs):
    return tuple(word for spec in specs for word in ("--fault", spec))
