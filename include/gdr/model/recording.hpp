#pragma once

#include <functional>
#include <map>
#include <string>

#include "gdr/base/observed.hpp"

namespace gdr {

// The questions that can be put to a machine. docs/captures.md gives each one's key and answer.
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
  trial,
};
constexpr auto names_of(Kind /*unused*/) {
  return std::to_array<std::string_view>({"file", "list", "path", "status", "access", "process", "account",
                                          "pci-config", "symbols", "pci-name", "module", "library", "settings",
                                          "topology-file", "trial"});
}

enum class Mode { live, passive, sysroot };
constexpr auto names_of(Mode /*unused*/) { return std::to_array<std::string_view>({"live", "passive", "sysroot"}); }

using Answer = Observed<std::string>;
using Ask = std::function<Answer(Kind, const std::string& key)>;

// All that a run observed. A capture is this, saved; all judgement is a pure function of it.
struct Recording {
  using Question = std::pair<Kind, std::string>;

  Mode mode = Mode::live;
  std::string time;
  std::map<Question, Answer> answers;

  Answer ask(Kind kind, const std::string& key) const {
    const auto found = answers.find({kind, key});
    return found == answers.end() ? Answer(Gap::not_captured) : found->second;
  }
};

}  // namespace gdr
