"""Runs inside the guest. It breaks the node, pastes the printed fix into a root shell, and looks again.

Each trial leaves fix-NAME.json with the reports from before and after, and what the steps printed.
"""

import json
import os
import subprocess
import time

RELEASE = os.uname().release
MODULES = f"/lib/modules/{RELEASE}"
GPU_PORT, NIC_PORT = "0000:40:00.0", "0000:40:01.0"
NIC = "0000:42:00.0"
VERBS_NODE = "/dev/infiniband/uverbs0"
GDR = "/run/gdr --json --timeout 60"
AS_NOBODY = f"setpriv --reuid 65534 --regid 65534 --clear-groups {GDR}"
# su starts a PAM session, which applies /etc/security/limits.d as a login does.
AFTER_LOGIN = f"su --preserve-environment --shell /bin/sh --command '{GDR} --passive' nobody"
FOR_PEERMEM = f"{GDR} --passive --require peermem"


def shell(script):
    return subprocess.run(["bash", "-ec", script], check=True, stdout=subprocess.PIPE, text=True).stdout


def look(command):
    return json.loads(subprocess.run(command, shell=True, stdout=subprocess.PIPE).stdout)


def try_fix(name, code, command=GDR, then=":", accept_risk=False):
    """`command` prints the report. `then` is run after the fix, and what it prints is kept."""
    started = time.monotonic()
    before = look(command)
    steps = [step for finding in before["findings"] if finding["code"] == code for step in finding["fix"]["steps"]]
    if accept_risk:
        steps = [step.removeprefix("#   ") for step in steps]
    text = "".join(f"{step}\n" for step in steps)
    pasted = subprocess.run(["bash"], input=text, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    trial = {"code": code, "before": before, "steps": text, "status": pasted.returncode, "output": pasted.stdout}
    trial |= {"seen": shell(then), "after": look(command), "seconds": time.monotonic() - started}
    with open(f"fix-{name}.json", "w") as file:
        json.dump(trial, file)


def use_local_archive():
    """The guest has no network. With only a few packages known, apt and dpkg are also quick enough."""
    shell(
        """for folder in /etc/apt /var/lib/apt /var/cache/apt /var/lib/dpkg; do mount -t tmpfs tmpfs $folder; done
        mkdir -p /etc/apt/{apt.conf,preferences,sources.list}.d /var/lib/dpkg/{info,updates,triggers}
        cp status /var/lib/dpkg && cp -r archive /run/archive
        echo 'deb [trusted=yes] file:/run/archive ./' >/etc/apt/sources.list
        apt-get -qq update"""
    )


def verbs_nodes():
    shell(f"chmod 600 {VERBS_NODE}")
    try_fix("node-closed", "uverbs-node-denied", AS_NOBODY)
    shell("rm -r /dev/infiniband")
    try_fix("node-missing", "uverbs-node-missing")


def provider():
    shell("rm -r /etc/libibverbs.d /usr/lib/*/libibverbs")
    try_fix("provider", "verbs-provider-missing")


def memlock():
    try_fix("memlock", "memlock-low", AFTER_LOGIN)


def until_the_port_is(state):
    return (
        f"source {os.path.dirname(__file__)}/wait.sh; await 'grep -q {state} /sys/class/infiniband/rxe0/ports/1/state'"
    )


def port():
    shell("ip link set dummy0 down")
    shell(until_the_port_is("DOWN"))
    try_fix("port", "port-down", then=f"({until_the_port_is('ACTIVE')}) || true")
    shell("ip link set dummy0 up")  # so that a fix that failed does not fail the later trials too


def acs():
    read_bits = f"setpci -s {GPU_PORT} ECAP_ACS+6.w -s {NIC_PORT} ECAP_ACS+6.w"
    try_fix("acs-while-translating", "acs-redirect", f"{GDR} --passive", then=read_bits)
    shell(f"echo identity >/sys/bus/pci/devices/{NIC}/iommu_group/type")
    try_fix("acs", "acs-redirect", f"{GDR} --passive", then=read_bits, accept_risk=True)


def gdrdrv_node():
    shell("insmod companions/gdrdrv.ko")
    try_fix("gdrdrv-missing", "gdrdrv-node-missing", f"{GDR} --passive")
    shell("chmod 600 /dev/gdrdrv")
    try_fix("gdrdrv-closed", "gdrdrv-node-denied", f"{AS_NOBODY} --passive")
    shell("rm /dev/gdrdrv; mknod -m 666 /dev/gdrdrv c 1 3")
    try_fix("gdrdrv-stale", "gdrdrv-node-stale", f"{GDR} --passive")


def driver():
    """DKMS knows the driver, and has built nothing, as after a kernel update without headers."""
    shell("modprobe -r nvidia")
    try_fix("driver-not-loaded", "driver-not-loaded", then="cat /etc/modules-load.d/*nvidia.conf")
    shell(
        f"""modprobe -r nvidia; rm {MODULES}/updates/nvidia.ko; depmod
        cp -r dkms /usr/src/nvidia-570.1; dkms add nvidia/570.1"""
    )
    try_fix("driver-not-built", "driver-not-built")


def peermem():
    """OFED arrives after the driver was built, so its nvidia-peermem is a stub. There is only this one kernel."""
    shell(
        f"""mkdir /usr/src/ofa_kernel; cp companions/peer_api.ko {MODULES}/updates; depmod; modprobe peer_api
        rdma dev set rxe0 name mlx5_0; touch /run/compiler-is-broken"""
    )
    driver_state = "dkms status; modinfo -F version nvidia"
    try_fix("rebuild-that-fails", "peermem-needs-rebuild", FOR_PEERMEM, then=driver_state)
    shell("rm /run/compiler-is-broken")
    try_fix("rebuild", "peermem-needs-rebuild", FOR_PEERMEM, then=driver_state)
    shell("modprobe -r nvidia-peermem; modprobe peer_api; rm /etc/modules-load.d/*peermem.conf")
    try_fix("peermem-not-loaded", "peermem-not-loaded", FOR_PEERMEM, then="cat /etc/modules-load.d/*peermem.conf")
    shell("rdma dev set mlx5_0 name rxe0")


use_local_archive()
for subject in verbs_nodes, provider, memlock, port, acs, gdrdrv_node, driver, peermem:
    subject()
