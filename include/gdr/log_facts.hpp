#pragma once

#include <map>
#include <set>

#include "base/text.hpp"

// What a log says that one process did. Log rules fill it in, and what no line says stays empty.
namespace gdr {

enum class DataPath { gdr, host_memory, tcp };

// One way between a GPU and other hosts. Connections that are alike count once.
struct LoggedConnection {
  DataPath path = DataPath::gdr;
  bool is_send = false;        // only the sending end; a library may copy those by design
  bool is_relayed = false;     // through another GPU of the host
  bool is_collective = false;  // offloaded to the switches, and logged even where that then fails
  bool is_planned = false;     // from a table of protocols, which does not show traffic
  std::string nic;             // a key of the process's table of NICs, or else the NIC's name

  auto operator<=>(const LoggedConnection&) const = default;
};

struct LoggedNic {
  std::string name;
  std::optional<bool> has_gdr;  // before any distance is considered
  std::optional<int> gigabits;  // of one port
};

struct LoggedGpu {
  std::optional<int> index;  // as nvidia-smi numbers it
  std::string pci;
  std::string name_in_connections;  // an index, or a PCI address in the library's own form
  std::set<LoggedConnection> connections;
};

struct LoggedProcess {
  std::set<std::string> libraries;  // with their versions: "NCCL 2.27.7"
  std::string network;              // the library's name for it, such as IB or Socket
  std::map<std::string, LoggedNic, std::less<>> rdma_nics;
  std::map<std::string, LoggedNic, std::less<>> tcp_nics;
  std::map<int, LoggedGpu> gpus;  // by the process's own number for each

  // Over its groups of ranks.
  std::int64_t most_ranks = 0;
  std::int64_t most_ranks_on_one_node = 0;
  bool has_other_nodes = false;

  bool found_no_network = false;
  bool gave_up_collectives = false;
  bool gave_up_gdr = false;
  bool has_only_tcp = false;         // beneath a network of another name
  bool copies_sends = false;         // a setting tells it to
  bool has_other_transport = false;  // a library other than the one that groups the ranks may talk to other hosts
  bool reaches_hosts_by_nvlink = false;

  // For a library that prints tables of protocols.
  bool has_table_for_this_host = false;
  bool in_table_for_other_hosts = false;
  std::optional<int> gpu_of_table;  // while a table about its memory is being printed

  // Null where the log does not say which NIC it is.
  const LoggedNic* nic_of(const LoggedConnection& connection) const {
    const auto& nics = connection.path == DataPath::tcp ? tcp_nics : rdma_nics;
    const auto found = nics.find(connection.nic);
    return found == nics.end() || connection.is_collective ? nullptr : &found->second;
  }
};

// The PCI address that NCCL and RCCL give as one number in hexadecimal; or empty.
std::string pci_from_bus_id(std::string_view hex);

// A line that a rule fits.
struct FactLine {
  std::string_view before;  // the rule's keyword
  std::string_view text;    // from the keyword on
  int gpu = 0;              // the process's number for the GPU that the line's prefix names
};

}  // namespace gdr
