#include "gdr/codes.hpp"

namespace gdr {

std::span<const CodeEntry> nic_codes() {
  using enum Code;
  static constexpr auto entries = std::to_array<CodeEntry>({
      {no_rdma_nic, "no-rdma-nic", "fail", "no RDMA-capable NIC",
       "The node has no RDMA device, and no card on the bus that is known to provide one.",
       "rdma link and /sys/class/infiniband are empty.",
       "# Add an RDMA NIC (ConnectX, EFA), or choose an instance type with one. To see what is there:\n"
       "lspci -nn | grep -iE 'ethernet|infiniband|network'"},
      {nic_driver_not_loaded, "nic-driver-not-loaded", "fail", "the RDMA driver of the NIC is not loaded",
       "A card that can do RDMA is on the bus, and has no RDMA device because its RDMA driver is not loaded, not "
       "installed, or did not take it. An Ethernet card from Broadcom or Intel is reported only where the node has no "
       "better NIC.",
       "lspci shows the card and /sys/class/infiniband does not.",
       "# Load the card's module: mlx5_ib for ConnectX, efa for EFA, bnxt_re for Broadcom, irdma for Intel.\n"
       "# This prints the command for this node:\n"
       "gdr-doctor --passive"},
      {uverbs_not_loaded, "uverbs-not-loaded", "fail", "ib_uverbs is not loaded",
       "ib_uverbs, through which programs reach RDMA devices, is not loaded.",
       "/sys/class/infiniband_verbs does not exist.",
       "sudo modprobe ib_uverbs\necho ib_uverbs | sudo tee /etc/modules-load.d/ib_uverbs.conf"},
      {uverbs_node_missing, "uverbs-node-missing", "fail", "/dev/infiniband/uverbsN is missing",
       "sysfs shows the NIC, and its node in /dev/infiniband is absent, so libibverbs drops it without a word. Typical "
       "of a container that was not given the device.",
       "ls /dev/infiniband lists fewer uverbs nodes than /sys/class/infiniband_verbs.",
       "# Give the container the NIC: docker run --device /dev/infiniband, or an RDMA resource in the pod's limits."},
      {uverbs_node_denied, "uverbs-node-denied", "fail", "/dev/infiniband/uverbsN cannot be opened",
       "The NIC's device in /dev/infiniband is closed to this user by its mode, or by a device cgroup.",
       "ls -l /dev/infiniband; root can run ibv_devinfo and the user cannot.",
       "ls -l /dev/infiniband\n"
       "# Give these devices mode 0666, as rdma-core does. Run as the job's user, this prints the commands:\n"
       "gdr-doctor --passive"},
      {verbs_library_missing, "verbs-library-missing", "fail", "libibverbs.so.1 cannot be loaded",
       "libibverbs is not installed, or cannot be loaded.", "ldconfig -p | grep libibverbs prints nothing.",
       "# Install libibverbs1 and ibverbs-providers (Debian, Ubuntu) or libibverbs (RHEL)."},
      {verbs_provider_missing, "verbs-provider-missing", "fail", "libibverbs has no provider for the NIC",
       "libibverbs has no provider library for this NIC, or one that does not know the ABI version of the kernel "
       "driver, and leaves the NIC out of the device list. A vendor's own driver, such as Broadcom's, needs that "
       "vendor's provider.",
       "IBV_SHOW_WARNINGS=1 ibv_devices warns of no userspace device-specific driver, or that a driver does not "
       "support the kernel ABI.",
       "# Install ibverbs-providers (Debian, Ubuntu) or libibverbs (RHEL), from the same source as libibverbs.\n"
       "# If the warning names the kernel ABI, install the provider from the release of the host's driver instead."},
      {nic_unsupported, "nic-unsupported", "fail", "the NIC driver cannot reach GPU memory",
       "The NIC's driver neither imports dma-buf nor asks peer-memory clients. That holds for soft RoCE, siw and "
       "Omni-Path.",
       "Host memory registers; GPU memory gives EFAULT by ibv_reg_mr and errno 95 by dma-buf.",
       "# Use a NIC whose driver supports GPU memory: ConnectX-4 or later, EFA, or a RoCE card from Broadcom or "
       "Intel."},
      {rdma_stack_mixed, "rdma-stack-mixed", "warn", "RDMA modules of two builds are mixed",
       "OFED and inbox modules, or two OFED builds, are mixed, often because the initramfs still holds the older ones.",
       "In /sys/module, ib_core, ib_uverbs, mlx5_core and mlx5_ib differ in taint, or in srcversion from modinfo.",
       "# Rebuild the initramfs (update-initramfs -u, or dracut -f), and reboot."},
      {port_down, "port-down", "fail, warn or info", "an RDMA port is not active",
       "A port is not ACTIVE. That fails the node if the port is a rail, which is a NIC that jobs are expected to use. "
       "It only warns where the node looks cabled that way. Spare ports may be down.",
       "rdma link shows the state: INIT means that no subnet manager has configured it, POLLING no cable or peer.",
       "rdma link\n"
       "# Reseat or replace the cable and its transceiver. If the state is INIT, ask the fabric's admin about the\n"
       "# subnet manager; do not start a second one."},
      {roce_gid_missing, "roce-gid-missing", "fail, warn or info", "a RoCE port has no usable address",
       "An active Ethernet port has RoCE turned off, or no address (GID), or only link-local ones while the other "
       "rails have "
       "IP addresses. In a job's log it may also mean that the GID in use cannot reach the peer.",
       "The port's gids folder in sysfs is empty, or holds only zeros and addresses that start with fe80.",
       "# Give the port's interface an address in this network namespace. Leave NCCL_IB_GID_INDEX unset,\n"
       "# or set it to a RoCE v2 entry with an IPv4 address.\n"
       "ip -br address"},
      {memlock_low, "memlock-low", "warn or fail", "the locked-memory limit is too low",
       "The limit on locked memory is under 1 GiB. Queues, host buffers and peer-memory registrations all count "
       "against it; dma-buf ones do not.",
       "ulimit -l inside the job; host memory of the same size fails too, with ENOMEM, or EPERM at a limit of 0.",
       "printf '%s - memlock unlimited\\n' '*' root | sudo tee /etc/security/limits.d/99-gdr-doctor-memlock.conf\n"
       "# Log in again. A service such as slurmd needs LimitMEMLOCK=infinity in its unit instead,\n"
       "# and Slurm also PropagateResourceLimitsExcept=MEMLOCK."},
      {port_slow, "port-slow", "warn or fail", "a port runs slower than it should",
       "A rail's port runs slower than the others of its kind, which is a warning, or slower than --expect-rate, which "
       "fails. A "
       "link that trains at fewer lanes or a lower speed stays up, and a job runs at the pace of its slowest rail.",
       "ibstat shows the rate of each port.",
       "# Reseat or replace the cable and the transceiver, and check the speed that the switch port is set to.\n"
       "grep . /sys/class/infiniband/*/ports/*/rate"},
      {port_errors, "port-errors", "warn", "a port counts many errors",
       "A rail's error counters are far above what healthy links gather, or rose during the run. The link may be up at "
       "this moment, and the transfer test does not touch the cable.",
       "The counters keep rising from one run to the next.",
       "# Clean, reseat or replace the cable and the transceiver, and look at the switch port's own counters.\n"
       "# The counts stay until the next boot. This shows whether they still rise:\n"
       "grep . /sys/class/infiniband/*/ports/*/counters/{link_downed,symbol_error,port_rcv_errors}"},
      {roce_mtu_mismatch, "roce-mtu-mismatch", "warn or fail", "RoCE ports differ in MTU",
       "A rail's MTU differs from that of the other rails, which is a warning where that changes the size of RDMA "
       "packets. Between "
       "hosts it fails: small messages pass and large ones do not.",
       "ip link shows the MTU of each interface, and ibv_devinfo the resulting active_mtu.",
       "# Give both ends the same MTU, and every switch port between them at least that. To see this node's:\n"
       "ip link"},
      {pkey_not_default, "pkey-not-default", "warn", "the partition at index 0 is the wrong one",
       "Jobs use the InfiniBand partition at index 0 of a port's table. On this rail that is not a partition of which "
       "the port is a full member, or not the one that the other rails are in. Jobs then hang or time out between "
       "nodes.",
       "In the port's pkeys folder in sysfs, entry 0 is below 0x8001 or differs from the other ports'.",
       "grep -v 0x0000 /sys/class/infiniband/*/ports/*/pkeys/*\n"
       "# Set NCCL_IB_PKEY to the index of the key above 0x8000, or ask the fabric's admin to put it at index 0."},
      {link_layer_mismatch, "link-layer-mismatch", "warn", "a NIC is set to the wrong link layer",
       "A card beside a GPU is set to Ethernet while the rails of the same model use InfiniBand, or the other way "
       "round. A replaced card often arrives that way.",
       "ibstat shows the link layer of each port.",
       "grep . /sys/class/infiniband/*/ports/*/link_layer\n"
       "# Set LINK_TYPE_P1 of the odd card with mlxconfig, if it is cabled like the others, and reboot."},
  });
  return entries;
}

}  // namespace gdr
