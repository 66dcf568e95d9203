// Reads the tables of protocols that UCX prints with UCX_PROTO_INFO=y.
#include "checks/libraries/ucx/log_facts.hpp"

#include <utility>

#include "checks/logs/line_parts.hpp"

namespace gdr::rules {
namespace {

// These are copied on a healthy node too.
bool is_copied_anyway(std::string_view heading) {
  constexpr std::array kinds{"egr)", "frag)", "stream", "atomic", "copy header", "iov", "generic"};
  return std::ranges::any_of(kinds, [&](const char* kind) { return contains(heading, kind); });
}

// "tagged message by ucp_tag_send* from cuda/GPU0". The process's own memory comes first, and any other is the peer's.
void ucx_operation(const FactLine& line, LoggedProcess& process) {
  const std::string heading =
      say("{}{}", line.before.substr(std::min(line.before.find('|'), line.before.size())), line.text);
  const std::size_t at = std::min(heading.find(" from "), heading.find(" into "));
  process.gpu_of_table.reset();
  if (!process.in_table_for_other_hosts || at == heading.npos || is_copied_anyway(heading)) return;
  const std::string_view memory = name_before(text_after(std::string_view(heading).substr(at + 1), " "), " |");
  const auto [kind, device] = cut(memory, '/');
  if (kind != "cuda" && kind != "rocm") return;
  const int number = first_number(text_after(device, "GPU")).value_or(0);
  if (number >= 0 && number < static_cast<int>(most_rows)) process.gpu_of_table = number;
}

// The operation follows on the same line or, in newer versions, on the next.
void ucx_table_for_other_hosts(const FactLine& line, LoggedProcess& process) {
  process.in_table_for_other_hosts = true;
  process.has_other_transport = true;
  ucx_operation(line, process);
}

void ucx_table_for_this_host(const FactLine& line, LoggedProcess& process) {
  if (line.text.starts_with("intra")) process.has_table_for_this_host = true;
  process.in_table_for_other_hosts = false;
  process.gpu_of_table.reset();
}

// Empty where the words do not say. Before 1.18, a pipeline does not name the memory that it copies to.
std::optional<DataPath> path_of(std::string_view protocol, std::string_view transport) {
  if (transport == "tcp") return DataPath::tcp;
  if (contains(protocol, "frag host") || contains(protocol, "copy-in") || contains(protocol, "software emulation"))
    return DataPath::host_memory;
  const bool is_direct = contains(protocol, "zero-copy") && !contains(protocol, "_copy");
  if (is_direct || contains(protocol, "frag cuda") || contains(protocol, "frag rocm")) return DataPath::gdr;
  return std::nullopt;
}

// "..inf | (?) rendezvous zero-copy read from remote | 50% on rc_mlx5/mlx5_0:1 and 50% on rc_mlx5/mlx5_1:1 |"
// Smaller messages may be copied on a healthy node, so only this last row counts.
void ucx_largest_messages(const FactLine& line, LoggedProcess& process) {
  const std::optional<int> gpu = std::exchange(process.gpu_of_table, std::nullopt);
  const auto [protocol, lanes] = cut(cut(line.text, '|').second, '|');
  process.in_table_for_other_hosts = false;
  if (!gpu) return;
  for (const std::string& lane : words(cut(lanes, '|').first)) {
    const auto [transport, device] = cut(lane, '/');
    const std::string_view family = cut(transport, '_').first;
    const std::optional<DataPath> path = path_of(protocol, transport);
    if (transport == "cuda_ipc") process.reaches_hosts_by_nvlink = true;
    if (!path || !is_one_of(family, {"rc", "dc", "ud", "srd", "gga", "tcp"})) continue;
    std::set<LoggedConnection>& connections = process.gpus[*gpu].connections;
    if (connections.size() < most_rows)
      connections.insert({.path = *path, .is_planned = true, .nic = std::string(name_before(device, ":/"))});
    process.libraries.insert("UCX");
  }
}

constexpr auto ucx_table_rules = std::to_array({
    fact("inter-node cfg#", ucx_table_for_other_hosts),
    fact("intra-node cfg#", ucx_table_for_this_host),
    fact("self cfg#", ucx_table_for_this_host),
    fact("from cuda*|", ucx_operation),
    fact("into cuda*|", ucx_operation),
    fact("from rocm*|", ucx_operation),
    fact("into rocm*|", ucx_operation),
    fact("..inf |", ucx_largest_messages),
    fact("backend ucx was instantiated", sets<&LoggedProcess::has_other_transport>),
});

}  // namespace

RuleSet ucx_tables() { return {"UCX", ucx_table_rules}; }

}  // namespace gdr::rules
