"""CPUs, firmware strings and the kernel command line."""


from .devices import EXTRA_VERBS_MAJOR, GDRDRV_MAJOR, UVM_MAJOR, VERBS_MAJOR
from .pci import cpus
from .state import Json, State, version
from .tree import Tree

HYPERVISORS = {
    "kvm": ("QEMU", "Standard PC (Q35 + ICH9, 2009)"),
    "vmware": ("VMware, Inc.", "VMware7,1"),
    "hyperv": ("Microsoft Corporation", "Virtual Machine"),
    "aws": ("Amazon EC2", "instance"),
}


def write_platform(tree: Tree, machine: Json, state: State, running: set[str]) -> None:
    (vendor, model), arch = machine["cpu"], machine["arch"]
    cpu = {
        "x86_64": f"vendor_id\t: {vendor}\nmodel name\t: {model}\n"
        f"flags\t\t: fpu msr pae apic sse2 lm{' hypervisor' * (state.vm != 'no')} avx2\n",
        "aarch64": "Features\t: fp asimd sve2\nCPU implementer\t: 0x41\nCPU architecture: 8\nCPU part\t: 0xd4f\n",
        "ppc64le": f"cpu\t\t: {model}\nrevision\t: 2.1 (pvr 004e 1201)\n",
    }[arch]
    nodes = [node for socket in machine["sockets"] for node in socket]
    tree["proc/cpuinfo"] = "".join(f"processor\t: {number}\n{cpu}\n" for number in range(2 * len(nodes)))
    system = "sys/devices/system"
    tree.attrs(f"{system}/cpu", **dict.fromkeys(["online", "possible", "present"], cpus(machine, -1)[1]))
    tree.attrs(f"{system}/node", **dict.fromkeys(["online", "possible", "has_cpu"], ",".join(map(str, nodes))))
    for package, socket in enumerate(machine["sockets"]):
        siblings = sum(int(cpus(machine, node)[0], 16) for node in socket)
        for node in socket:
            mask, cpulist = cpus(machine, node)
            tree.attrs(f"{system}/node/node{node}", cpumap=mask, cpulist=cpulist)
            for number in map(int, cpulist.split("-")):
                path = f"{system}/cpu/cpu{number}/topology"
                tree.attrs(path, physical_package_id=package, core_id=number)
                tree.attrs(path, core_siblings=f"{siblings:08x}", thread_siblings=f"{1 << number:08x}")
    if model == "Grace":
        tree.attrs("sys/devices/soc0", family="jep106:036b", soc_id="jep106:036b:0241")
    dmi = machine.get("dmi") if state.vm == machine["state"].get("vm", "no") else HYPERVISORS.get(state.vm)
    if dmi:
        tree.attrs(tree.class_device("dmi", "id", None), sys_vendor=dmi[0], board_vendor=dmi[0], product_name=dmi[1])

    option = {"passthrough": "iommu=pt", "translating": "", "off": ""}[state.iommu]
    if vendor == "GenuineIntel":
        option = f"intel_iommu={'off' if state.iommu == 'off' else 'on'} {option}"
    elif vendor == "AuthenticAMD" and state.iommu == "off":
        option = "amd_iommu=off"
    words = f"BOOT_IMAGE=/vmlinuz-{state.kernel} root=/dev/md0 ro {option * (state.vm == 'no')} {state.cmdline}"
    tree.attrs("proc", cmdline=" ".join(words.split()))
    tree.attrs("proc", version=f"Linux version {state.kernel} (builder@host) (gcc (GCC) 11.4.0) #1 SMP")
    tree.attrs("proc/sys/kernel", osrelease=state.kernel, hostname=state.hostname, ostype="Linux")
    if version(state.kernel) >= (6, 1):
        tree.attrs("proc/sys/kernel", arch=arch)
    tree.attrs("etc", hostname=state.hostname)
    majors = {
        "nvidia": [(195, "nvidia"), (195, "nvidiactl")],
        "ib_uverbs": [(VERBS_MAJOR, "infiniband_verbs"), (EXTRA_VERBS_MAJOR, "infiniband_verbs")],
        "gdrdrv": [(GDRDRV_MAJOR, "gdrdrv")],
        "nvidia_uvm": [(UVM_MAJOR, "nvidia-uvm")],
    }
    rows = [(1, "mem"), (5, "/dev/tty"), (10, "misc"), *(row for name in running for row in majors.get(name, []))]
    listing = "".join(f"{major:3} {name}\n" for major, name in sorted(rows))
    tree["proc/devices"] = f"Character devices:\n{listing}\nBlock devices:\n  9 md\n259 blkext\n"
    if state.kmsg:
        records = enumerate(state.kmsg, 1)
        tree["dev/kmsg"] = "".join(f"3,{number},{number * 1000000},-;{text}\n" for number, text in records)
    tree.update({"dev": None, "proc/driver": None, "etc/modprobe.d": None})
