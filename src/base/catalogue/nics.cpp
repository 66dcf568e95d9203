#include "base/catalogue/subjects.hpp"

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
       "An RDMA card is on the bus, and has no RDMA device because its driver is not loaded or did not take it.",
       "lspci shows the card and /sys/class/infiniband does not.", "sudo modprobe mlx5_ib"},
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
       "The verbs node is closed to this user by its mode, or by a device cgroup.",
       "ls -l /dev/infiniband; root can run ibv_devinfo and the user cannot.",
       "sudo chmod 0666 /dev/infiniband/uverbs*\n"
       "echo 'KERNEL==\"uverbs*\", MODE=\"0666\"' | sudo tee /etc/udev/rules.d/90-uverbs.rules"},
      {verbs_library_missing, "verbs-library-missing", "fail", "libibverbs.so.1 cannot be loaded",
       "libibverbs is not installed, or cannot be loaded.", "ldconfig -p | grep libibverbs prints nothing.",
       "# Install libibverbs1 and ibverbs-providers (Debian, Ubuntu) or libibverbs (RHEL)."},
      {verbs_provider_missing, "verbs-provider-missing", "fail", "libibverbs has no provider for the NIC",
       "libibverbs has no provider library for this NIC, and leaves it out of the device list.",
       "IBV_SHOW_WARNINGS=1 ibv_devices warns of no userspace device-specific driver.",
       "# Install ibverbs-providers (Debian, Ubuntu) or libibverbs (RHEL), from the same source as libibverbs."},
      {nic_unsupported, "nic-unsupported", "fail", "the NIC driver cannot reach GPU memory",
       "The NIC's driver neither imports dma-buf nor asks peer-memory clients. That holds for soft RoCE, siw and "
       "Omni-Path.",
       "Host memory registers; GPU memory gives EFAULT by ibv_reg_mr and errno 95 by dma-buf.",
       "# Use a NIC whose driver supports GPU memory, such as ConnectX-4 or later (mlx5) or EFA."},
      {rdma_stack_mixed, "rdma-stack-mixed", "warn", "RDMA modules of two builds are mixed",
       "OFED and inbox modules, or two OFED builds, are mixed, often because the initramfs still holds the older ones.",
       "In /sys/module, ib_core, ib_uverbs, mlx5_core and mlx5_ib differ in taint, or in srcversion from modinfo.",
       "# Rebuild the initramfs (update-initramfs -u, or dracut -f), and reboot."},
      {port_down, "port-down", "fail, warn or info", "an RDMA port is not active",
       "A port is not ACTIVE. It fails if no port is, and warns if it costs a GPU its nearest NIC; spare ports may be "
       "down.",
       "rdma link shows the state: INIT means no subnet manager, POLLING no cable or peer.",
       "rdma link\n# Check the cable, the switch port and, on InfiniBand, the subnet manager."},
      {roce_gid_missing, "roce-gid-missing", "fail, warn or info", "a RoCE port has no usable GID",
       "An active RoCE port has no usable address. In a job's log it may also mean that the GID in use cannot reach "
       "the "
       "peer.",
       "The port's gids folder in sysfs holds only zeros, or the job uses a link-local GID between subnets.",
       "# Give the port's interface an address in this network namespace. Leave NCCL_IB_GID_INDEX unset,\n"
       "# or set it to a RoCE v2 entry with an IPv4 address.\nip -br address"},
      {memlock_low, "memlock-low", "warn or fail", "the locked-memory limit is too low",
       "The limit on locked memory is under 1 GiB. Queues, host buffers and peer-memory registrations all count "
       "against "
       "it; dma-buf ones do not.",
       "ulimit -l inside the job; host memory of the same size fails too, with ENOMEM, or EPERM at a limit of 0.",
       "printf '* - memlock unlimited\\n' | sudo tee /etc/security/limits.d/90-memlock.conf\n"
       "# Log in again. Under Slurm, also set PropagateResourceLimitsExcept=MEMLOCK."},
      {port_slow, "port-slow", "warn; fail", "a rail runs slower than it should",
       "A rail's port runs slower than its twins, or than --expect-rate.", "ibstat shows the rate of each port.",
       "# Check the cable, the transceiver and the speed of the switch port."},
      {port_errors, "port-errors", "warn", "a rail counts many errors",
       "A rail's error counters are far above what healthy links gather, or rose during the run.",
       "The counters keep rising.", "# Clean or replace the cable and the transceiver."},
      {roce_mtu_mismatch, "roce-mtu-mismatch", "warn; fail", "the MTUs differ",
       "Twins differ in MTU; or, between hosts, small messages pass and large ones do not.",
       "ip link shows the MTU of each interface.", "# Give both ends and every switch port between them the same MTU."},
      {pkey_not_default, "pkey-not-default", "warn", "the partition is not at index 0",
       "Jobs use the partition key at index 0, which is not the one with full membership.",
       "The port's pkeys folder in sysfs shows the table.",
       "# Set NCCL_IB_PKEY to the index of the partition with full membership."},
  });
  return entries;
}

}  // namespace gdr
