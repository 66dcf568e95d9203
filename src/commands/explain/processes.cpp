#include "commands/explain/tally.hpp"

namespace gdr {
namespace {

void add_facts(LoggedProcess& whole, LoggedProcess part) {
  whole.libraries.merge(part.libraries);
  whole.rdma_nics.merge(part.rdma_nics);
  whole.tcp_nics.merge(part.tcp_nics);
  whole.has_other_nodes = whole.has_other_nodes || part.has_other_nodes;
  whole.gpus.merge(part.gpus);
  for (auto& [number, gpu] : part.gpus) whole.gpus[number].connections.merge(gpu.connections);
}

std::string key_for(std::string_view host, std::int64_t pid) { return say("{}:{}", host, pid); }

}  // namespace

ProcessLog* ProcessTable::find_or_add(const LineOrigin& origin) {
  key_.assign(origin.host).append(":").append(std::to_string(origin.pid));
  if (const auto known = processes_.find(key_); known != processes_.end()) {
    ++known->second.lines;
    return &known->second;
  }
  overflowed_ = processes_.size() >= most_processes;
  if (overflowed_) return nullptr;
  return &processes_.emplace(key_, ProcessLog{.host = std::string(origin.host), .pid = origin.pid, .lines = 1})
              .first->second;
}

// Another process's output can run into a line's prefix, as in "step 12gpu001:42:43". Such a host has fewer lines than
// the real one, whose name it ends in and whose pid it has.
std::vector<ProcessLog> ProcessTable::take() {
  constexpr std::int64_t most_garbled_lines = 4;
  std::erase_if(processes_, [&](auto& entry) {
    const ProcessLog& process = entry.second;
    for (std::size_t start = 1; start < process.host.size() && process.lines <= most_garbled_lines; ++start) {
      const auto real = processes_.find(key_for(std::string_view(process.host).substr(start), process.pid));
      if (real == processes_.end() || real->second.lines <= process.lines) continue;
      add_facts(real->second.facts, process.facts);
      real->second.failed_gpus.insert(process.failed_gpus.begin(), process.failed_gpus.end());
      return true;
    }
    return false;
  });
  std::vector<ProcessLog> all;
  all.reserve(processes_.size());
  for (auto& [key, process] : processes_) all.push_back(std::move(process));
  processes_.clear();
  std::ranges::sort(all, {}, [](const ProcessLog& process) { return std::tie(process.host, process.pid); });
  return all;
}

}  // namespace gdr
