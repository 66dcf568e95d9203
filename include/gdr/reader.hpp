#pragma once

#include "base/fields.hpp"
#include "base/numbers.hpp"
#include "gdr/node.hpp"

namespace gdr {

// Typed answers, each with the path that it came from.
class Reader {
 public:
  explicit Reader(const Ask& ask) : ask_(ask) {}

  Answer ask(Kind kind, const std::string& key) const {
    const Answer answer = ask_(kind, key);
    return answer.known() ? Answer(*answer, key) : Answer(answer.gap(), key);
  }
  // Without the space around it, and without the NULs with which tar pads a sysfs file.
  Answer text(const std::string& path, Kind kind = Kind::file) const {
    const Answer raw = ask_(kind, path);
    if (!raw.known()) return {raw.gap(), path};
    return {std::string(trim(without_bom(cut(*raw, '\0').first))), path};
  }
  Observed<std::int64_t> number(const std::string& path, int base = 10) const {
    return text(path).then([&](const std::string& digits) { return parse_integer(digits, base); });
  }
  Observed<Strings> list(const std::string& path) const {
    return ask(Kind::list, path).then([](const std::string& names) { return std::optional(split(names, "\n")); });
  }
  Answer resolve(const std::string& path) const { return ask(Kind::path, path); }
  // The name of what a link leads to. A copy that followed the link has a folder of the link's own name instead.
  Answer link_target(const std::string& path) const {
    return resolve(path).then([&](const std::string& target) -> std::optional<std::string> {
      if (base_name(target) == base_name(path)) return std::nullopt;
      return std::string(base_name(target));
    });
  }
  bool exists(const std::string& path) const { return resolve(path).known(); }

  template <class Record>
  Observed<Record> record(Kind kind, const std::string& key) const {
    return ask(kind, key).then([](const std::string& fields) { return std::optional(decode<Record>(fields)); });
  }

 private:
  const Ask& ask_;
};

// The parts of read_node, in its order. Each may use what the earlier ones filled in.
void read_process(const Reader& reader, Node& node);
void read_platform(const Reader& reader, Node& node);
void read_bus(const Reader& reader, Node& node);
void read_gpus(const Reader& reader, Node& node);
void read_nics(const Reader& reader, Node& node);
void read_slots(const Reader& reader, Node& node);
void read_counters(const Reader& reader, Node& node);
void read_modules(const Reader& reader, Node& node);
void read_libraries(const Reader& reader, Node& node);

// Takes the ports that manage NVSwitches out of the NICs and cards. It must run before any port is read.
void set_nvswitch_ports_aside(const Reader& reader, Node& node);
// Adds the function, and the bridges above it, to the tree.
const PciFunction& read_function(const Reader& reader, Node& node, const std::string& address);
// 0 where it cannot be read.
int read_pci_id(const Reader& reader, const std::string& address, const char* name);
Port read_port(const Reader& reader, const Nic& nic, const std::string& folder);
std::string read_product(const Reader& reader, const PciFunction& function);
DeviceNode read_device_node(const Reader& reader, const std::string& path);

inline std::string pci_folder(const std::string& address) { return "/sys/bus/pci/devices/" + address; }
inline std::string nic_folder(const std::string& name) { return "/sys/class/infiniband/" + name; }

}  // namespace gdr
