#include "gdr/node.hpp"

#include "model/reader.hpp"

namespace gdr {
namespace {

template <class Map>
const Map::mapped_type& find_or_empty(const Map& map, std::string_view key) {
  static const typename Map::mapped_type empty{};
  const auto found = map.find(key);
  return found == map.end() ? empty : found->second;
}

}  // namespace

Node read_node(Mode mode, const Ask& ask) {
  const Reader reader(ask);
  Node node{.mode = mode};
  for (const auto part : {read_process, read_platform, read_bus, read_gpus, read_nics, read_modules, read_settings}) {
    part(reader, node);
  }
  return node;
}

Node read_node(const Recording& recording) {
  return read_node(recording.mode, [&](Kind kind, const std::string& key) { return recording.ask(kind, key); });
}

const Module& Node::module(std::string_view name) const { return find_or_empty(modules, name); }
const Answer& Node::library(std::string_view soname) const { return find_or_empty(libraries, soname); }
const PciFunction& Node::function(std::string_view address) const { return find_or_empty(pci, address); }

bool Node::as_root() const { return (account.known() ? account->uid : process.value_or({}).uid) == 0; }

std::optional<std::int64_t> Node::memlock_limit() const {
  const bool drops_privileges = account.known() && process.known() && account->uid != process->uid;
  if (!process.known() || (process->may_lock_any && !drops_privileges)) return std::nullopt;
  return process->memlock;
}

std::optional<std::string> Settings::variable(std::string_view name) const {
  const auto found = environment.find(name);
  return found == environment.end() ? std::nullopt : std::optional(found->second);
}

bool DeviceNode::root_only() const {
  if (!status.known()) return false;
  const auto admits = [&](int shift) { return (status->mode >> shift & 6) == 6; };
  return !admits(0) && !(admits(3) && status->group != 0) && !(admits(6) && status->owner != 0);
}

std::string DeviceNode::describe() const {
  if (!status.known()) return refusal != 0 ? errno_text(refusal) : std::string(name_of(status.gap()));
  const std::string mode = say("mode {:04o}, owner {}:{}", status->mode, status->owner, status->group);
  return refusal != 0 ? say("{}, {}", mode, errno_text(refusal)) : mode;
}

const Port* Nic::best_port() const {
  const auto rank = [](const Port& port) { return port.down() ? 3 : port.lacks_gid() ? 2 : port.active() ? 0 : 1; };
  return ports.empty() ? nullptr : &*std::ranges::min_element(ports, {}, rank);
}

bool Nic::link_usable() const {
  const Port* port = best_port();
  return !port || !(port->down() || port->lacks_gid());
}

std::string_view Module::state() const {
  if (!running.known()) return "unknown";
  if (*running) return built_in ? "built-in" : "loaded";
  return file.known() ? "installed" : file.absent() ? "absent" : "not-loaded";
}

std::string library_version(const Answer& file) {
  const std::string name(base_name(file.value_or("")));
  const auto at = name.find(".so.");
  const std::string suffix = at == name.npos ? "" : name.substr(at + 4);
  return contains(suffix, ".") ? suffix : "";
}

}  // namespace gdr
