#include "gdr/node.hpp"

#include "checks/kernel_log/read.hpp"
#include "gdr/reader.hpp"

namespace gdr {
namespace {

template <class Map>
const Map::mapped_type& find_or_empty(const Map& map, std::string_view key) {
  static const typename Map::mapped_type empty{};
  const auto found = map.find(key);
  return found == map.end() ? empty : found->second;
}

}  // namespace

Node read_node(const Source& source, const Ask& raw) {
  const Ask ask = [&](Kind kind, const std::string& key) { return source.answer(raw, kind, key); };
  const Reader reader(ask);
  Node node{.source = &source};
  for (const auto part : {read_process, read_platform, read_bus, read_gpus, read_nics, read_slots, read_counters,
                          read_modules, read_libraries}) {
    part(reader, node);
  }
  node.kernel_log = read_kernel_log(reader);
  return node;
}

Node read_node(const Recording& recording) {
  return read_node(*recording.source, [&](Kind kind, const std::string& key) { return recording.ask(kind, key); });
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

}  // namespace gdr
