#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace gdr {

// The questions that can be put to a machine. docs/formats.md gives each one's key and answer.
enum class Kind {
  file,
  list,
  path,
  status,
  access,
  process,
  account,
  pci_config,
  symbols,
  pci_name,
  module,
  library,
  settings,
  topology_file,
  counter,
  counter_after,
  kernel_log,
  kernel_log_after,
  trial,
};

// One worker answers all questions of a pass. The layout comes first, and is enough to plan by, unless the job's
// settings may name a virtual function. The next four are slow, and run side by side while CUDA starts. The two "after"
// passes run once the proof has moved its bytes.
enum class Pass {
  layout,
  settings,
  registers,
  software,
  counters,
  kernel_log,
  counters_after,
  kernel_log_after,
  proof
};

// With --user, these workers have that user's ids, since libraries must be seen as the job sees them. The others keep
// the caller's, since only root can read registers.
constexpr bool runs_as_job_user(Pass pass) { return pass == Pass::settings || pass == Pass::software; }

// What may be private in a question, beyond the UUIDs and hardware addresses that are replaced everywhere.
enum class Redaction {
  system_file,  // the host's name, a GID or a MAC address, in the files that hold one
  account,      // the user's name and home
  environment,  // paths and addresses in the values
  users_file,   // its path, and the paths, addresses and comments in it
  free_text,    // host names, addresses and paths anywhere in the answer
  none,
};

struct KindRules {
  Kind kind;
  std::string_view name;  // part of the capture format
  Pass pass;
  Redaction redaction;
};

inline constexpr auto question_kinds = std::to_array<KindRules>({
    {Kind::file, "file", Pass::layout, Redaction::system_file},
    {Kind::list, "list", Pass::layout, Redaction::none},
    {Kind::path, "path", Pass::layout, Redaction::none},
    {Kind::status, "status", Pass::layout, Redaction::none},
    {Kind::access, "access", Pass::layout, Redaction::none},
    {Kind::process, "process", Pass::layout, Redaction::environment},
    {Kind::account, "account", Pass::layout, Redaction::account},
    {Kind::pci_config, "pci-config", Pass::registers, Redaction::none},
    {Kind::symbols, "symbols", Pass::registers, Redaction::none},
    {Kind::pci_name, "pci-name", Pass::software, Redaction::none},
    {Kind::module, "module", Pass::software, Redaction::none},
    {Kind::library, "library", Pass::software, Redaction::users_file},
    {Kind::settings, "settings", Pass::settings, Redaction::users_file},
    {Kind::topology_file, "topology-file", Pass::software, Redaction::users_file},
    {Kind::counter, "counter", Pass::counters, Redaction::none},
    {Kind::counter_after, "counter-after", Pass::counters_after, Redaction::none},
    {Kind::kernel_log, "kernel-log", Pass::kernel_log, Redaction::free_text},
    {Kind::kernel_log_after, "kernel-log-after", Pass::kernel_log_after, Redaction::free_text},
    {Kind::trial, "trial", Pass::proof, Redaction::free_text},
});

constexpr const KindRules& rules_of(Kind kind) { return question_kinds.at(static_cast<std::size_t>(kind)); }

constexpr auto names_of(Kind /*unused*/) {
  std::array<std::string_view, question_kinds.size()> names;
  for (const KindRules& rules : question_kinds) names.at(static_cast<std::size_t>(rules.kind)) = rules.name;
  return names;
}

// Some settings files are known only once their library is found, so the pass over the software reads what is left.
constexpr bool is_answered_in(Pass pass, Kind kind) {
  return rules_of(kind).pass == pass || (pass == Pass::software && kind == Kind::settings);
}

static_assert(std::ranges::is_sorted(question_kinds, {}, &KindRules::kind), "the table follows the order of Kind");

}  // namespace gdr
