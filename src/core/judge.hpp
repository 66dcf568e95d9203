#pragma once

#include <functional>

#include "gdr/finding.hpp"
#include "gdr/policy.hpp"

// The one judge. Every command that gives a verdict hands its findings in here.
namespace gdr {

enum class Verdict { ready, likely_ready, not_ready, unknown };
constexpr auto names_of(Verdict /*unused*/) {
  return std::to_array<std::string_view>({"ready", "likely-ready", "not-ready", "unknown"});
}

// What a command found, and what its evidence supports.
struct Case {
  std::vector<Finding> findings;  // in check order
  // The verdict if no finding stands in the way: ready, likely-ready or unknown.
  Verdict supported = Verdict::unknown;
  // The root cause of an `unknown` that no finding explains.
  Finding gap{.code = Code::not_observed, .status = Status::unknown};

  // The words of the summary. None may hold a time or a quote.
  std::string_view pass_name;  // what starts the summary of a pass, if not the verdict
  std::string achievement;     // of a pass, such as "bytes compared on 8 GPUs"
  Strings caveats;             // of a pass, such as "NCCL will not use GDR"
  Strings exceptions;  // ways to say where a failure lies, the fullest first; they replace its devices and its fix
  // What follows a finding's title to name its devices, the fullest form first. Without it, the subjects are listed.
  std::function<Strings(const Finding&)> name_subjects;
};

struct Ruling {
  std::vector<Finding> findings;  // with the site's policy applied, and each with its fix
  Verdict verdict = Verdict::unknown;
  std::optional<std::size_t> root_index;
  Strings caveats;      // of a pass: those of its warnings, and then those of the case
  std::string summary;  // at most 80 bytes of ASCII that are safe in a shell
  int exit_status = 2;

  const Finding* root_cause() const { return root_index ? &findings.at(*root_index) : nullptr; }
  bool passes() const { return verdict == Verdict::ready || verdict == Verdict::likely_ready; }
  std::size_t count(Status status) const;
};

// Applies --ignore, --fail, --scope and --fail-on, and decides the root cause, the verdict, the summary and the status.
Ruling judge(Case found, const Policy& policy);

int exit_status_of(Verdict verdict, bool warned = false, FailOn fail_on = FailOn::fail);

// The one line that becomes a scheduler's drain reason.
std::string summarise(const Ruling& ruling, const Case& found, FailOn fail_on);

// "a, b, c and 5 more", and then "a +7", of those that are safe in a shell.
Strings list_in_summary(const Strings& names);
// The finding's locations, safe in a shell, for a drain reason. Empty where there are too many for one line.
std::string where_in_one_line(const Finding& finding);

}  // namespace gdr
