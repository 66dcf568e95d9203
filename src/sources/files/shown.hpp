#pragma once

#include <map>
#include <set>

#include "base/limits.hpp"
#include "checks/kernel_log/read.hpp"
#include "gdr/log_rule.hpp"

// What the files of a ticket show of one node. The parsers fill this in, and record.cpp turns it into answers.
namespace gdr::files {

// One line of a text, without a quoting prefix, colours or a carriage return.
struct Line {
  std::string_view raw;
  std::string_view text;  // without the space around it
  std::string_view file;
  std::int64_t number = 0;
  std::size_t origin = 0;  // the same for all that was collected together, as the members of a sosreport are

  std::string place() const { return say("{}:{}", file, number); }
};

// A value as sysfs would write it, and the line that shows it.
struct Stated {
  std::string value;
  std::string place;  // empty where no file shows it
  std::size_t origin = 0;

  Stated() = default;
  Stated(std::string_view its_value, const Line& line) : value(its_value), place(line.place()), origin(line.origin) {}
  explicit operator bool() const { return !place.empty(); }
  bool is(std::string_view other) const { return *this && value == other; }
  // 0 where it is no number.
  int hex() const;
};

// A value that follows from another, and so has its place.
inline Stated derived(Stated from, std::string_view value) {
  from.value = value;
  return from;
}

// In a Stated, for a thing that is shown not to be there.
inline const std::string none = "none";
// The names of sysfs files are used where there is one.
struct ShownFunction {
  Stated listed;
  Stated vendor;
  Stated device;
  Stated pci_class;  // four digits
  Stated name;       // with its vendor's
  Stated slot;
  Stated numa_node;
  Stated driver;
  Stated iommu_group;
  Stated buses;  // behind a bridge: "16-1c"
  Stated on_root_bus;
  Stated acs_control;
  Stated all_ones;                            // it does not answer
  std::map<std::string, Stated> other_files;  // those of its folder in sysfs that only the checks read, by name
};

struct ShownPort {
  Stated state;
  Stated phys_state;
  Stated link_layer;
  Stated rate;
  Stated sm_lid;
  Stated gid_of_guid;
  std::map<int, Stated> gids;  // "ADDRESS TYPE", by index
};

struct ShownDevice {
  Stated listed;
  Stated pci;
  Stated pci_device;  // the id of its card
  Stated fw_ver;
  Stated board_id;
  std::map<int, ShownPort> ports;
};

struct ShownModule {
  Stated loaded;  // "loaded" or "not loaded"
  Stated taint;
  Stated holders;
};

// nvidia-smi's matrix. GPUs are "GPU0" and so on, and NICs have their RDMA names.
struct ShownMatrix {
  Stated start;
  Strings gpus;
  Strings nics;
  std::map<std::string, std::map<std::string, std::string>> distances;  // by GPU, and then by NIC
  std::map<std::string, std::string> places;                            // of each GPU's row
};

struct ShownLog {
  // The rule that knows a line, and the device that it names.
  using Subject = std::pair<const Rule*, std::string>;

  Stated first_line;
  KernelLogExcerpt excerpt{kernel_log_path};
  std::int64_t lines = 0;
  std::map<Subject, std::string> places;  // of the latest such line
  std::map<std::string, Stated> drivers;  // that have logged about a function, by its address
  Stated driver_banner;
  Stated iommu_default;
};

class Shown {
 public:
  std::map<std::string, ShownFunction> functions;  // by address
  Stated whole_bus;                                // the addresses in a listing that leaves none out
  std::map<std::string, ShownDevice> devices;      // by RDMA name
  Stated whole_device_list;
  Stated verbs_work;
  std::map<std::string, ShownModule> modules;
  Stated whole_module_list;
  ShownMatrix matrix;
  ShownLog log;
  Stated host;
  Stated kernel;
  Stated driver_version;
  Stated hypervisor;
  Stated symbols;
  std::map<std::string, Stated> copies;  // of the node's own files, by path

  Strings contradictions;
  Strings notes;

  // For what stays the same while a node runs: any other value is a contradiction.
  void identify(Stated& known, const Stated& stated, std::string_view what, std::string_view subject = "");
  // For what an admin may change between two commands: within one origin the later counts, and between two they must
  // agree.
  void update(Stated& known, const Stated& stated, std::string_view what, std::string_view subject = "");
  void contradiction(const Stated& first, const Stated& second, std::string_view what);
  void note(const std::string& text);
};

// For what two programs word differently: the first counts.
inline void fill(Stated& known, const Stated& stated) {
  if (!known) known = stated;
}

[[noreturn]] void refuse_entries(const Line& line);

// The entry with that key, which is added if the limit allows it.
template <class Map>
Map::mapped_type& entry_in(Map& map, const typename Map::key_type& key, const Line& line) {
  if (map.size() >= limits::ticket_entries && !map.contains(key)) refuse_entries(line);
  return map[key];
}

}  // namespace gdr::files
