#pragma once

#include "gdr/base/codes.hpp"

namespace gdr {

// From the least to the most serious.
enum class Status { skip, pass, info, unknown, warn, fail };
constexpr auto names_of(Status /*unused*/) {
  return std::to_array<std::string_view>({"skip", "pass", "info", "unknown", "warn", "fail"});
}

enum class Scope { node, process };
constexpr auto names_of(Scope /*unused*/) { return std::to_array<std::string_view>({"node", "process"}); }

enum class Confidence { proven, suspected };
constexpr auto names_of(Confidence /*unused*/) { return std::to_array<std::string_view>({"proven", "suspected"}); }

struct Evidence {
  std::string source, value;
  bool operator==(const Evidence&) const = default;
};

struct Fix {
  Strings steps;  // safe to paste: commands, and prose behind "# "; the catalogue's where a check gives none
  bool reboot = false;
  Strings alternative;  // the other way out

  // Where the steps do not speak of it themselves.
  Strings steps_with_reboot() const {
    Strings all = steps;
    const std::string text = join(steps, " ");
    if (reboot && !contains(text, "reboot") && !contains(text, "power")) all.emplace_back("# Then reboot.");
    return all;
  }
};

struct Finding {
  Code code = Code::not_observed;
  Status status = Status::info;
  Scope scope = Scope::node;
  Confidence confidence = Confidence::proven;
  Strings subjects;
  std::string message;
  std::vector<Evidence> evidence;
  Fix fix;
  // A secondary finding is the root cause only for want of another, and a secondary `unknown` leaves a proof standing.
  bool secondary = false;
  bool ignored = false;
  std::string check;
};

}  // namespace gdr
