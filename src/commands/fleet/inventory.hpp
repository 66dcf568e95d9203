#pragma once

#include <set>

#include "commands/fleet/saved_report.hpp"

// The facts of a report that `fleet` and `diff` compare, in the words that both print.
namespace gdr {

// A value that a report lacks gives no Fact, and so never counts as a difference.
struct Fact {
  std::string name;
  std::string value;
  std::optional<Code> code;           // of the finding that a bad value leads to
  std::optional<std::int64_t> merit;  // where one value is better than another, the better has more
  bool is_incidental = false;         // good nodes differ in it, or it follows from other facts and from the release
  bool is_route = false;

  bool is_less_than(const Fact& other) const { return merit && other.merit && *merit < *other.merit; }
  auto operator<=>(const Fact&) const = default;
};

struct Device {
  std::string pci;
  std::string name;  // mlx5_3, or GPU3
  bool is_gpu = false;
  std::vector<Fact> facts;

  // As the subjects of a finding name it.
  const std::string& subject() const { return is_gpu ? pci : name; }
  // As messages name it.
  std::string label() const { return is_gpu ? say("{} ({})", name, pci) : name; }
  auto operator<=>(const Device&) const = default;
};
using Devices = std::vector<const Device*>;

struct Inventory {
  std::string hardware;  // nodes are alike where this is equal
  std::vector<Fact> facts;
  std::vector<Device> gpus;
  std::vector<Device> nics;  // in the order of the report's `nics`
};

// Detail::fleet leaves out what healthy nodes of one kind may differ in.
Inventory inventory_of(const SavedJson& report, Detail detail);

// For each NIC, the lowest rate of GPU memory among its timed pairs, in Gb/s, or 0. Empty where nothing was timed.
std::vector<double> bandwidths_of(const SavedJson& report, const std::vector<Device>& nics);
// Timings vary from run to run, so only a quarter less counts.
inline bool is_much_slower(double rate, double usual) { return rate < 0.75 * usual; }

Fact bandwidth_fact(double rate);
Fact presence_fact(const Device& device, bool is_present);

// The status of each route that was tried, by route and GPU.
using TriedRoutes = std::map<std::pair<std::string, std::string>, std::string>;
std::map<std::string, TriedRoutes> tried_routes_by_nic(const SavedJson& report);

// A report of the first release does not.
bool marks_its_rails(const SavedJson& report);
// The names of the NICs that jobs use and whose link is up; a guess where the report does not mark them.
std::set<std::string> active_rails_in(const SavedJson& report);

// For each device of `reference`, the index of the device of `other` that sits in the same slot.
std::vector<std::optional<std::size_t>> match_slots(const Devices& reference, const Devices& other);

}  // namespace gdr
