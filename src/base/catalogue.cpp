#include "gdr/codes.hpp"

namespace gdr {
namespace {

using enum Code;

constexpr auto entries = std::to_array<CodeEntry>({
    {no_gpu, "no-gpu", "fail", "no GPU on the PCI bus",
     "No NVIDIA GPU is on the PCI bus. Management VGA chips and NVSwitches do not count.",
     "lspci -d 10de: lists no 3D or VGA controller.",
     "# If this node should have GPUs, check their power and seating (in a VM: the pass-through).\n"
     "lspci -nn -d 10de:"},
    {gpu_vendor_unsupported, "gpu-vendor-unsupported", "unknown", "only GPUs of another vendor",
     "The node's GPUs are not NVIDIA's, and only those can be judged.", "lspci shows accelerators of another vendor.",
     "# Use that vendor's own tools, or perftest built with its support."},
    {device_count_low, "device-count-low", "fail", "fewer devices than expected",
     "There are fewer GPUs on the bus than --expect-gpus, or fewer active NICs than --expect-nics.",
     "Compare lspci and rdma link with a healthy node of the same kind.",
     "sudo dmesg | grep -iE 'xid|fallen off|pcieport|mlx5'\n"
     "# A device that has left the bus needs a power cycle; a port needs its cable and switch."},
    {device_missing, "device-missing", "fail", "a named device is not there",
     "--gpu or --nic names a device that this process does not see.", "The message lists the devices that are there.",
     "gdr-doctor topo\n# Correct --gpu or --nic to the names shown."},
    {gpu_error, "gpu-error", "fail", "a GPU reports a fatal error",
     "A GPU has fallen off the bus, or reports an error from which it does not recover, such as uncorrectable ECC.",
     "The kernel log has an Xid line for that GPU.",
     "sudo dmesg | grep -i xid\n# Drain the node and power-cycle it; replace the GPU if the error returns."},
    {driver_not_loaded, "driver-not-loaded", "fail", "the nvidia driver does not hold the GPU",
     "The nvidia module is not loaded, or the GPU is bound to another driver such as nouveau or vfio-pci.",
     "lspci -k -d 10de: shows the driver in use.", "sudo modprobe nvidia"},
    {driver_not_built, "driver-not-built", "fail", "no nvidia module for this kernel",
     "The nvidia module is neither loaded nor installed for the running kernel, as after a kernel update without a "
     "DKMS build.",
     "modinfo nvidia finds nothing; dkms status shows other kernels only.",
     "# Install the headers of the running kernel, then:\nsudo dkms autoinstall && sudo modprobe nvidia"},
    {driver_proprietary, "driver-proprietary", "route", "the proprietary driver has no dma-buf",
     "The loaded nvidia module is the proprietary one, which cannot export dma-buf. Peer memory works with it. The "
     "open module needs Turing or later and driver 515 or later.",
     "/proc/driver/nvidia/version lacks the words Open Kernel Module. modinfo describes only the file on disk.",
     "# Install NVIDIA's open kernel modules (package nvidia-open), and reboot."},
    {driver_disk_mismatch, "driver-disk-mismatch", "warn", "a reboot will change the driver",
     "The nvidia module on disk is not the loaded one, so the next reload or reboot changes the driver.",
     "modinfo nvidia and /proc/driver/nvidia/version disagree.",
     "# When the node is idle, reboot and check again:\nsudo reboot"},
    {cuda_library_missing, "cuda-library-missing", "fail", "libcuda.so.1 cannot be loaded",
     "The CUDA driver library cannot be loaded. It comes with the driver, not with the toolkit; a container gets it "
     "from the NVIDIA runtime.",
     "ldconfig -p | grep libcuda.so.1 prints nothing.",
     "# Install the driver's user-space libraries, or start the container with GPU support."},
    {cuda_library_stub, "cuda-library-stub", "fail", "libcuda.so.1 is the stub of the toolkit",
     "The toolkit's stub library, which is meant for linking only, comes before the driver's on the library path.",
     "CUDA gives error 34, and the library lies in a folder named stubs.",
     "export LD_LIBRARY_PATH=$(echo \"$LD_LIBRARY_PATH\" | tr : '\\n' | grep -v /stubs | paste -sd:)\n"
     "# Also remove any stubs folder from /etc/ld.so.conf.d, and run ldconfig."},
    {cuda_driver_mismatch, "cuda-driver-mismatch", "fail", "libcuda and the kernel module disagree",
     "libcuda and the loaded kernel module are of different versions: the packages were upgraded without a reboot, or "
     "an image brings its own library.",
     "CUDA gives error 803 or 804, and the suffix of libcuda.so.* differs from /proc/driver/nvidia/version.",
     "# After a driver upgrade, reboot. Otherwise take the other libcuda off the library path."},
    {fabric_manager_not_ready, "fabric-manager-not-ready", "fail", "CUDA waits for Fabric Manager",
     "CUDA says that the system is not ready. On NVSwitch nodes, Fabric Manager is not running or does not match the "
     "driver.",
     "CUDA gives error 802; systemctl status nvidia-fabricmanager says why.",
     "sudo systemctl enable --now nvidia-fabricmanager\n# Its version must equal the driver's. If it fails to start:\n"
     "journalctl -u nvidia-fabricmanager"},
    {cuda_init_failed, "cuda-init-failed", "fail", "CUDA does not start",
     "CUDA does not start, for a reason that has no code of its own. The report gives the driver's name for it.",
     "Any CUDA program fails alike; the kernel log has NVRM lines.",
     "sudo dmesg | grep NVRM\n# If nvidia_uvm or its device node is missing:\nsudo nvidia-modprobe -u -c 0"},
    {gpu_hidden, "gpu-hidden", "fail", "this process sees no GPU",
     "The node has GPUs and this process sees none: CUDA_VISIBLE_DEVICES, a container or a cgroup hides them.",
     "nvidia-smi -L works outside the job and lists nothing inside it, or CUDA_VISIBLE_DEVICES names no GPU.",
     "# Ask for GPUs: docker run --gpus all, an nvidia.com/gpu resource, or srun --gpus."},
    {gpu_busy, "gpu-busy", "unknown", "a GPU is in use and was not probed",
     "Someone is using the GPU, or it has no context or memory to give. That says nothing about GPUDirect RDMA.",
     "nvidia-smi lists compute processes.",
     "# Run again when it is idle, or take about 0.5 GiB from the running job for a moment:\ngdr-doctor --allow-busy"},
    {gpu_unsupported, "gpu-unsupported", "fail", "this GPU has no GPUDirect RDMA",
     "The GPU allows neither route. GeForce cards and DGX Spark do not support GPUDirect RDMA, whatever is loaded.",
     "The model name, and CUDA attribute 116 (GPU_DIRECT_RDMA_SUPPORTED) is 0.",
     "# No module or setting changes this. Use a data-centre or RTX professional GPU,\n"
     "# or let jobs copy through pinned host memory, as NCCL does by itself."},
    {vgpu_rdma_off, "vgpu-rdma-off", "fail", "the host has not enabled GDR for this vGPU",
     "The GPU is a vGPU whose host does not allow its memory to be pinned. Only some vGPU types support it.",
     "The model name ends in a profile such as -8C, and CUDA attribute 116 is 0.",
     "# Nothing in the guest can mend this. Ask the hypervisor's admin for a vGPU type with GPUDirect RDMA\n"
     "# and peer-to-peer enabled for this VM, or for the whole GPU by pass-through."},
    {bar1_small, "bar1-small", "warn", "BAR1 is too small for large buffers",
     "The GPU's BAR1 window is under 1 GiB. Every registered buffer is mapped through it, so small buffers work and "
     "large ones fail.",
     "nvidia-smi -q -d MEMORY shows the BAR1 total; a smaller buffer registers.",
     "# Enable Above 4G Decoding and Resizable BAR in the firmware, or keep registered buffers below BAR1."},
    {bar1_exhausted, "bar1-exhausted", "fail", "BAR1 is full, so nothing registers",
     "The GPU's BAR1 window is full. dma-buf then gives ENOMEM and peer memory gives EFAULT; neither means memlock or "
     "a missing module.",
     "nvidia-smi -q -d MEMORY shows no free BAR1; the kernel log says no space for BAR1 mappings.",
     "nvidia-smi -q -d MEMORY | grep -A3 BAR1\n# End the processes that hold it:\nsudo fuser -v /dev/nvidia*"},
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
     "An active RoCE port has no usable address. In a job's log it may also mean that the GID in use cannot reach the "
     "peer.",
     "The port's gids folder in sysfs holds only zeros, or the job uses a link-local GID between subnets.",
     "# Give the port's interface an address in this network namespace. Leave NCCL_IB_GID_INDEX unset,\n"
     "# or set it to a RoCE v2 entry with an IPv4 address.\nip -br address"},
    {memlock_low, "memlock-low", "warn or fail", "the locked-memory limit is too low",
     "The limit on locked memory is under 1 GiB. Queues, host buffers and peer-memory registrations all count against "
     "it; dma-buf ones do not.",
     "ulimit -l inside the job; host memory of the same size fails too, with ENOMEM, or EPERM at a limit of 0.",
     "printf '* - memlock unlimited\\n' | sudo tee /etc/security/limits.d/90-memlock.conf\n"
     "# Log in again. Under Slurm, also set PropagateResourceLimitsExcept=MEMLOCK."},
    {host_loopback_failed, "host-loopback-failed", "unknown", "loopback fails on host memory too",
     "The NIC cannot move host memory to itself. That is no fault of the GPU, and leaves GPUDirect RDMA unproven.",
     "ib_write_bw without --use_cuda fails too.",
     "ibv_devinfo\nsudo dmesg | grep -iE 'mlx|infiniband'\n# Check the port's address, MTU and partition key."},
    {peermem_not_loaded, "peermem-not-loaded", "route", "no route to GPU memory",
     "No peer-memory module is loaded, so ibv_reg_mr on a GPU pointer gives EFAULT. Programs that use dma-buf do not "
     "need one.",
     "lsmod lacks nvidia_peermem, and modinfo nvidia-peermem finds it.",
     "sudo modprobe nvidia-peermem\necho nvidia-peermem | sudo tee /etc/modules-load.d/nvidia-peermem.conf"},
    {peermem_not_installed, "peermem-not-installed", "route", "no peer-memory module is installed",
     "The running kernel has no peer-memory module. nvidia-peermem comes with NVIDIA drivers from 470 on, and some "
     "images leave it out.",
     "modinfo nvidia-peermem finds nothing.",
     "# Reinstall the NVIDIA driver's kernel modules with nvidia-peermem, then:\nsudo modprobe nvidia-peermem"},
    {peermem_api_missing, "peermem-api-missing", "route", "the RDMA stack has no peer-memory API",
     "The loaded RDMA stack has no peer-memory API, so nvidia-peermem cannot load. Upstream Linux lacks it; OFED and "
     "some Ubuntu kernels add it.",
     "grep ib_register_peer_memory_client /proc/kallsyms prints nothing.",
     "# Install DOCA-OFED (on Ubuntu, the linux-nvidia kernel will do), rebuild the NVIDIA modules, and reboot."},
    {peermem_needs_rebuild, "peermem-needs-rebuild", "route", "nvidia-peermem must be rebuilt",
     "nvidia-peermem was built before OFED was installed and is a stub, or was built against another RDMA stack. "
     "modprobe gives Invalid argument.",
     "The API is in /proc/kallsyms. A stub logs nothing and depends on no ib_ module; a stale build logs disagrees "
     "about version of symbol.",
     "sudo dkms remove nvidia/$(modinfo -F version nvidia) -k $(uname -r)\nsudo dkms autoinstall && sudo modprobe "
     "nvidia-peermem"},
    {peermem_legacy, "peermem-legacy", "warn", "the retired nv_peer_mem is in use",
     "The retired nv_peer_mem module is loaded. nvidia-peermem replaces it from driver 470 on, and the two cannot "
     "share a node.",
     "lsmod lists nv_peer_mem.",
     "# With driver 470 or later, remove the nvidia-peer-memory package, then:\nsudo rmmod nv_peer_mem && sudo "
     "modprobe nvidia-peermem"},
    {dmabuf_export_unsupported, "dmabuf-export-unsupported", "route", "the GPU driver will not export dma-buf",
     "The GPU driver will not export a dma-buf although it is not the proprietary one: CUDA before 11.7, a vGPU before "
     "driver 580, protected memory, SLI or POWER.",
     "CUDA attribute 124 (DMA_BUF_SUPPORTED) is 0, or cuMemGetHandleForAddressRange fails.",
     "# Update to a current open NVIDIA driver, and turn off SLI and confidential computing."},
    {dmabuf_library_too_old, "dmabuf-library-too-old", "route", "libibverbs is too old for dma-buf",
     "libibverbs is older than rdma-core 34 and has no ibv_reg_dmabuf_mr.",
     "The library's file name ends in a version below 1.12.",
     "# Install rdma-core 34 or later where the job runs (Ubuntu 22.04, Debian 12, RHEL 8.5 and later have it)."},
    {dmabuf_kernel_unsupported, "dmabuf-kernel-unsupported", "route", "the loaded ib_uverbs has no dma-buf",
     "Errno 93: the loaded ib_uverbs does not know the dma-buf method. Linux has it from 5.12 and OFED from 5.5; OFED "
     "replaces the module, so the kernel's release proves nothing. The GPU driver, ACS and MLX5_SCATTER_TO_CQE play no "
     "part.",
     "grep ib_umem_dmabuf_get /proc/kallsyms prints nothing on the host.",
     "# Replace the host's ib_uverbs: OFED 5.5 or later or, without OFED, Linux 5.12 or later. Then reboot."},
    {dmabuf_nic_unsupported, "dmabuf-nic-unsupported", "route", "the NIC driver has no dma-buf",
     "Errno 95: the NIC's provider library or kernel driver cannot import a dma-buf. mlx5 lacks it when built without "
     "on-demand paging, or as OFED on a kernel before 5.12.",
     "ibv_reg_dmabuf_mr gives 95 even for fd -1.",
     "grep INFINIBAND_ON_DEMAND_PAGING /boot/config-$(uname -r)\n"
     "# Use a kernel of 5.12 or later with that option, a current rdma-core, and a NIC that supports dma-buf."},
    {topology_refused, "topology-refused", "route", "the GPU driver refuses this pair",
     "Errno 524: the NVIDIA driver, from 580 on, refuses peer traffic between this GPU and this NIC. By default it "
     "does so on Arm hosts where the two share no bridge.",
     "The kernel log says dma-buf attach failed, or nv_dma_map -- error -524.",
     "# Use a NIC on the GPU's own switch. If the platform is known to carry this traffic, override and reboot:\n"
     "echo 'options nvidia NVreg_GrdmaPciTopoCheckOverride=1' | sudo tee /etc/modprobe.d/nvidia-grdma.conf"},
    {registration_failed, "registration-failed", "route", "GPU memory does not register",
     "Host memory registers and GPU memory does not, on a route that is set up, and no other code explains it.",
     "The kernel log has NVRM, nvidia-peermem or mlx5 lines from that moment.",
     "sudo dmesg | grep -iE 'NVRM|peermem|mlx5' | tail"},
    {transfer_failed, "transfer-failed", "route", "GPU memory registers, and the transfer fails",
     "GPU memory registers and host memory moves, but the transfer to or from the GPU fails or never completes, and no "
     "visible setting explains it.",
     "The completion status is 4 (vendor 0x51) or 11; the kernel log may have IOMMU or AER lines.",
     "sudo dmesg | grep -iE 'DMAR|AMD-Vi|smmu|AER' | tail"},
    {data_corrupt, "data-corrupt", "fail", "the transfer delivered wrong bytes",
     "Every call succeeded and the bytes differ. PCIe writes get no reply, so dropped ones go unnoticed and jobs "
     "compute on wrong data.",
     "The kernel log may have IOMMU faults or AER errors.",
     "# Keep jobs off this node. Check ACS and the IOMMU (gdr-doctor -v), then the hardware:\n"
     "sudo dmesg | grep -iE 'DMAR|AMD-Vi|smmu|AER|xid' | tail"},
    {vmm_registration_failed, "vmm-registration-failed", "warn", "cuMemCreate memory does not register",
     "Plain allocations register and those from cuMemCreate do not. PyTorch's expandable segments, NCCL's own buffers "
     "and NVSHMEM's heap are of that kind.",
     "The job works with expandable_segments:False.",
     "export PYTORCH_CUDA_ALLOC_CONF=expandable_segments:False NCCL_CUMEM_ENABLE=0\n"
     "# Or move to a current open driver, and have the program register by dma-buf."},
    {bandwidth_low, "bandwidth-low", "warn", "GPU memory moves at under half the host rate",
     "On this NIC, GPU memory moves at under half the rate of host memory. The traffic likely detours through the CPU "
     "or crosses a narrow link.",
     "gdr-doctor topo shows distance, ACS and link rates on the path.",
     "gdr-doctor topo\n# Mend any redirecting bridge or degraded link, and use the NIC on the GPU's own switch."},
    {topology_far, "topology-far", "warn", "no NIC shares a switch with the GPU",
     "A GPU's nearest active NIC is reached only through the CPU. That often works, but slowly, and NCCL does not use "
     "GPUDirect RDMA there by default.",
     "gdr-doctor topo shows PHB, NODE or SYS.",
     "# Use or fit a NIC on the GPU's PCIe switch. Or measure, and if it pays, widen NCCL's limit:\n"
     "gdr-doctor --bandwidth\nexport NCCL_NET_GDR_LEVEL=SYS"},
    {topology_hidden, "topology-hidden", "info", "the VM hides the PCIe switches",
     "The virtual machine shows no PCIe switches, so distances say nothing about the hardware. NCCL needs the "
     "provider's topology file.",
     "lspci -t shows the GPUs directly on root buses.",
     "# Set NCCL_TOPO_FILE to the provider's topology file for this instance type."},
    {acs_redirect, "acs-redirect", "warn or fail", "ACS sends peer traffic to the CPU",
     "A bridge between a GPU and its NIC redirects peer traffic to the root complex, which slows it, fails it or hangs "
     "it. Virtual machines and Data Direct hosts need ACS and must not clear it.",
     "sudo lspci -vvv shows ReqRedir+ or CmpltRedir+ on a bridge between the two. Other bridges do not matter.",
     "# On bare metal, this prints the setpci command for exactly the bridges that matter:\nsudo gdr-doctor"},
    {acs_unreadable, "acs-unreadable", "unknown", "ACS cannot be read without root",
     "PCI config space ends after 64 bytes for a reader without CAP_SYS_ADMIN, so ACS is unknown. This does not decide "
     "the verdict.",
     "lspci -vvv says access denied.", "# To see ACS, run this on the host:\nsudo gdr-doctor"},
    {iommu_translating, "iommu-translating", "warn or fail", "the IOMMU translates for the NIC",
     "The NIC's IOMMU group translates addresses, so peer traffic works only by way of the root complex. It is normal "
     "on Grace.",
     "The NIC's iommu_group/type in sysfs is DMA or DMA-FQ. The kernel command line does not show built-in defaults.",
     "# Add iommu=pt to the kernel command line, and reboot."},
    {link_degraded, "link-degraded", "warn", "a PCIe link runs below its rating",
     "A link between a GPU and its NIC runs narrower, or a NIC's link slower, than both ends allow. An idle GPU's low "
     "speed is normal.",
     "sudo lspci -vv shows LnkSta as downgraded.",
     "# Reseat the card and its riser or cable, and check the slot's bifurcation in the firmware."},
    {gdrdrv_not_loaded, "gdrdrv-not-loaded", "info", "GDRCopy is not set up",
     "The gdrdrv module is not loaded. GDRCopy lets the CPU map GPU memory for small messages; GPUDirect RDMA does not "
     "need it.",
     "lsmod lacks gdrdrv.",
     "# Install GDRCopy's module; its service loads it and makes the device node:\nsudo systemctl enable --now gdrdrv"},
    {gdrcopy_library_missing, "gdrcopy-library-missing", "info", "libgdrapi cannot be found",
     "libgdrapi.so.2 is not on the library path, so MPI and UCX cannot use GDRCopy even where gdrdrv is fine.",
     "ldconfig -p | grep libgdrapi prints nothing.",
     "# Install GDRCopy's library (libgdrapi or gdrcopy), or add its folder to LD_LIBRARY_PATH."},
    {gdrdrv_node_missing, "gdrdrv-node-missing", "warn", "/dev/gdrdrv is missing",
     "gdrdrv is loaded and /dev/gdrdrv is absent. The module makes no node by itself, and a container must be given "
     "it.",
     "ls -l /dev/gdrdrv fails while lsmod lists gdrdrv.",
     "sudo mknod -m 666 /dev/gdrdrv c $(awk '$2 == \"gdrdrv\" {print $1}' /proc/devices) 0"},
    {gdrdrv_node_denied, "gdrdrv-node-denied", "warn", "/dev/gdrdrv is closed to the user",
     "/dev/gdrdrv is closed to this user or, when root asks, to all others.", "ls -l /dev/gdrdrv.",
     "sudo chmod 0666 /dev/gdrdrv"},
    {gdrdrv_node_stale, "gdrdrv-node-stale", "warn", "/dev/gdrdrv has the wrong major number",
     "/dev/gdrdrv has the major number of an earlier load, and leads nowhere or to another driver.",
     "ls -l /dev/gdrdrv and /proc/devices disagree.",
     "sudo rm /dev/gdrdrv\nsudo mknod -m 666 /dev/gdrdrv c $(awk '$2 == \"gdrdrv\" {print $1}' /proc/devices) 0"},
    {gdrcopy_version_mismatch, "gdrcopy-version-mismatch", "in logs only", "GDRCopy is too old for the program",
     "gdrdrv or libgdrapi is older than the program needs, or gdrdrv was built against another NVIDIA driver. The two "
     "need not be equal, but features follow the older.",
     "Compare /sys/module/gdrdrv/version and the suffix of libgdrapi.so.2.* with what the message asks for.",
     "# Update gdrdrv on the host and libgdrapi in the image, and rebuild gdrdrv against the loaded driver."},
    {scatter_to_cqe_on, "scatter-to-cqe-on", "info", "MLX5_SCATTER_TO_CQE is not 0",
     "mlx5 delivers receives of up to 64 bytes by a CPU copy, which crashes a program whose buffer is GPU memory. "
     "Registration and RDMA writes are unaffected, and NCCL and UCX do not need the variable.",
     "The crash is a segmentation fault in ibv_poll_cq or copy_to_scat.",
     "# Only for programs that receive small messages straight into GPU memory:\nexport MLX5_SCATTER_TO_CQE=0"},
    {env_disables_gdr, "env-disables-gdr", "warn", "a setting turns GDR off",
     "A variable or a config file makes NCCL, UCX or libfabric leave GPUDirect RDMA unused, without an error.",
     "gdr-doctor, run inside the job, names the setting.",
     "env | grep -E '^(NCCL|UCX|FI|OFI_NCCL)_'; cat /etc/nccl.conf ~/.nccl.conf"},
    {env_value_ignored, "env-value-ignored", "warn", "a setting is silently ignored",
     "A setting has a value or a spelling that its library silently ignores, such as NCCL_NET_GDR_LEVEL=NODE or sys.",
     "With NCCL_DEBUG=INFO, NCCL prints set by environment only for the levels that it accepts.",
     "# Correct the setting. NCCL's levels are LOC, PIX, PXB, PHB and SYS, in capitals."},
    {nccl_misses_peermem, "nccl-misses-peermem", "warn", "this NCCL does not detect peer memory",
     "Peer memory is the only route, and this NCCL looks for it only in /sys/kernel/mm/memory_peers, which this RDMA "
     "stack does not create. NCCL 2.23 and later also look for nvidia_peermem itself.",
     "NCCL logs GPU Direct RDMA Disabled for HCA although nvidia_peermem is loaded.",
     "# Use NCCL 2.23 or later with nvidia-peermem, or the open driver, whose dma-buf needs no module."},
    {ibgda_not_enabled, "ibgda-not-enabled", "info", "the driver options for IBGDA are not in effect",
     "The running driver lacks PeerMappingOverride=1, so the GPU may not ring the NIC's doorbell, as NVSHMEM's IBGDA "
     "and DeepEP want. Ordinary GPUDirect RDMA does not need it.",
     "grep RegistryDwords /proc/driver/nvidia/params; modprobe.d shows only the intent.",
     "echo 'options nvidia NVreg_EnableStreamMemOPs=1 NVreg_RegistryDwords=\"PeerMappingOverride=1;\"' | sudo tee "
     "/etc/modprobe.d/nvidia-ibgda.conf\n"
     "# Rebuild the initramfs, and reboot."},
    {job_without_gdr, "job-without-gdr", "fail", "a library will not use GDR",
     "A library will not use GPUDirect RDMA, for a reason of its own that no other code covers. A run reports it only "
     "under --require.",
     "The library's line in the report, or its own message, gives the reason.",
     "# Change what that reason names: the library's build, its options or the hardware."},
    {probe_timeout, "probe-timeout", "unknown", "a driver call or file read did not return",
     "A driver call or a file read did not return in time. The report names it, and keeps what was proven before.",
     "nvidia-smi or ibv_devinfo hangs too; the kernel log may show a blocked task.",
     "sudo dmesg | tail -30\n# If the driver is only slow to start, turn on persistence mode or allow more "
     "time:\ngdr-doctor --timeout 60"},
    {probe_crashed, "probe-crashed", "unknown", "a driver library crashed",
     "A worker crashed inside a library. The report names the call.",
     "The kernel log has a segfault line with the library's name.",
     "sudo dmesg | tail -30\n# Check that the library and its providers or kernel module come from one release."},
    {probe_in_progress, "probe-in-progress", "unknown", "another run is probing the GPU",
     "Another run held the GPU's lock for as long as this one could wait, or its killed worker has not left the driver "
     "yet.",
     "pgrep -a gdr-doctor.", "pgrep -a gdr-doctor\n# Run again when it has ended."},
    {not_observed, "not-observed", "unknown", "something could not be seen",
     "Something that the verdict depends on is missing from the tree, is unreadable or too large, or is a MIG instance "
     "that cannot be probed. The message names it.",
     "The evidence gives the path.",
     "# Run on the node itself, or take a capture there:\nsudo gdr-doctor capture -o node.json"},
    {probe_stuck, "probe-stuck", "fail", "an earlier probe is stuck in the driver",
     "A worker that an earlier run killed is still inside the driver after 60 seconds. A job would hang there too.",
     "ps shows a gdr-doctor process in state D.",
     "ps -o pid,stat,wchan:30,etime -C gdr-doctor\n# Only a reboot frees it:\nsudo reboot"},
});

constexpr bool in_order() {
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (static_cast<std::size_t>(entries[i].code) != i) return false;
  }
  return entries.back().code == probe_stuck;
}
static_assert(in_order(), "the catalogue must follow the order of Code");

}  // namespace

std::span<const CodeEntry> catalogue() { return entries; }

}  // namespace gdr
