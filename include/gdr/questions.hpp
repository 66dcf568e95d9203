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

// With --user, whose ids the worker has. Only root can read registers; libraries must be seen as the job sees them.
enum class Asker { caller, job_user };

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
  Asker asker;
  Redaction redaction;
};

inline constexpr auto question_kinds = std::to_array<KindRules>({
    {Kind::file, "file", Pass::layout, Asker::caller, Redaction::system_file},
    {Kind::list, "list", Pass::layout, Asker::caller, Redaction::none},
    {Kind::path, "path", Pass::layout, Asker::caller, Redaction::none},
    {Kind::status, "status", Pass::layout, Asker::caller, Redaction::none},
    {Kind::access, "access", Pass::layout, Asker::caller, Redaction::none},
    {Kind::process, "process", Pass::layout, Asker::caller, Redaction::environment},
    {Kind::account, "account", Pass::layout, Asker::caller, Redaction::account},
    {Kind::pci_config, "pci-config", Pass::registers, Asker::caller, Redaction::none},
    {Kind::symbols, "symbols", Pass::registers, Asker::caller, Redaction::none},
    {Kind::pci_name, "pci-name", Pass::software, Asker::job_user, Redaction::none},
    {Kind::module, "module", Pass::software, Asker::job_user, Redaction::none},
    {Kind::library, "library", Pass::software, Asker::job_user, Redaction::users_file},
    {Kind::settings, "settings", Pass::settings, Asker::job_user, Redaction::users_file},
    {Kind::topology_file, "topology-file", Pass::software, Asker::job_user, Redaction::users_file},
    {Kind::counter, "counter", Pass::counters, Asker::caller, Redaction::none},
    {Kind::counter_after, "counter-after", Pass::counters_after, Asker::caller, Redaction::none},
    {Kind::kernel_log, "kernel-log", Pass::kernel_log, Asker::caller, Redaction::free_text},
    {Kind::kernel_log_after, "kernel-log-after", Pass::kernel_log_after, Asker::caller, Redaction::free_text},
    {Kind::trial, "trial", Pass::proof, Asker::job_user, Redaction::free_text},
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

// The kinds of one pass share a worker, and so an asker.
constexpr Asker asker_of(Pass pass) {
  for (const KindRules& rules : question_kinds) {
    if (rules.pass == pass) return rules.asker;
  }
  return Asker::job_user;
}

static_assert(std::all_of(question_kinds.begin(), question_kinds.end(),
                          [](const KindRules& rules) {
                            return &rules_of(rules.kind) == &rules && asker_of(rules.pass) == rules.asker;
                          }),
              "the table follows the order of Kind, and the kinds of a pass have one asker");

}  // namespace gdr
