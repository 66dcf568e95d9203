#pragma once

#include <map>

#include "checks/gpu/gpu.hpp"
#include "checks/host/access.hpp"
#include "checks/kernel_log/kernel_line.hpp"
#include "checks/libraries/settings.hpp"
#include "checks/nic/nic.hpp"
#include "checks/path/pci.hpp"
#include "checks/routes/modules.hpp"
#include "gdr/recording.hpp"

namespace gdr {

enum class Packager { unknown, apt, dnf, zypper };

struct Platform {
  std::string host;
  std::string kernel;
  std::string next_kernel;  // the latest that is installed, if that is later than the running one
  std::string architecture;
  std::string distribution;
  std::string product;
  Packager packager = Packager::unknown;
  bool has_module_streams = false;  // dnf picks the NVIDIA driver's branch and flavour by a stream
  Strings command_line;
  bool command_line_seen = false;
  std::optional<double> days_up;
  bool virtual_machine = false;
  bool confidential = false;      // a guest under AMD SEV-SNP or Intel TDX
  bool container = false;         // this process runs in one
  bool kubernetes = false;        // and that one is a pod
  bool gpu_operator = false;      // NVIDIA's GPU Operator manages the node
  bool driver_container = false;  // and its driver container is running
  bool intel = false;
  bool grace = false;
  bool power9 = false;
  bool data_direct = false;
};

// The machine as its files describe it.
struct Node {
  const Source* source = &live_node;
  Platform platform;
  PciTree pci;                    // GPUs, RDMA cards and the bridges above them
  std::vector<PciSlot> slots;     // as far as the firmware numbers them
  Observed<bool> bus_identified;  // false: some function may be a GPU, and its ids are unreadable
  bool every_id_read = true;      // else rdma_cards may lack one
  Strings foreign_gpus;           // of every vendor but NVIDIA
  Strings rdma_cards;             // cards that exist for RDMA
  Strings optional_rdma_cards;    // Ethernet cards that can also do it
  Strings data_direct_functions;
  std::size_t nvswitches = 0;  // on the PCI bus, as they are before Blackwell
  std::vector<Gpu> gpus;       // by PCI address
  Observed<bool> nics_listed;
  std::vector<Nic> nics;   // by PCI address, then by name
  Strings nvswitch_ports;  // RDMA devices that manage the NVSwitches; they reach no other host, and are not in `nics`
  std::map<std::string, Module, std::less<>> modules;
  Driver driver;
  RdmaStack stack;
  DeviceNode gdrdrv;
  std::optional<std::int64_t> gdrdrv_major;
  Observed<Process> process;
  Observed<Account> account;                                            // only with --user
  std::map<std::string, Observed<std::string>, std::less<>> libraries;  // soname -> file
  Settings settings;
  KernelLog kernel_log;

  const Module& module(std::string_view name) const;
  const Observed<std::string>& library(std::string_view soname) const;
  const PciFunction& function(std::string_view address) const;
  bool as_root() const;
  // The limit on pinned memory that binds the job's user, if any.
  std::optional<std::int64_t> memlock_limit() const;
};

Node read_node(const Source& source, const Ask& raw);
Node read_node(const Recording& recording);

}  // namespace gdr
