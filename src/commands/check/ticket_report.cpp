#include "commands/check/ticket_report.hpp"

#include <sys/stat.h>

#include <filesystem>

#include "base/timestamps.hpp"
#include "commands/like/good_node.hpp"
#include "os/handles.hpp"
#include "os/input_texts.hpp"

namespace gdr {
namespace {

// The checks name a node's paths and advise a run on it, and the reader of a ticket can use neither.
void word_gap_for_ticket(Finding& finding, const Strings& commands) {
  if (contains(finding.message, " without /"))
    finding.message = "The files do not show enough to confirm a route to GPU memory.";
  std::erase_if(finding.evidence, [](const Evidence& evidence) { return evidence.source == not_in_files; });
  if (commands.empty()) return;
  finding.fix.steps = {"# Get what these print on the node:", join(commands, "; ")};
}

// A fleet has thousands of such files, which need not be read whole to learn that they are no ticket's.
bool starts_as_own_json(const std::string& path) {
  constexpr std::string_view start = R"({"schema":"gdr-doctor.)";
  return read_up_to(path, start.size()).value_or("").starts_with(start);
}

}  // namespace

Report judge_ticket(const Ticket& ticket, const Policy& policy) {
  Report report = diagnose_like_good_node(ticket.recording, policy);
  cite_files(ticket, report.facts->node, report.findings);
  report.notes = ticket.notes;
  report.ask_for = commands_to_ask_for(ticket, *report.facts, report.root_cause());
  for (Finding& finding : report.findings) {
    if (finding.code == Code::not_observed) word_gap_for_ticket(finding, report.ask_for);
  }
  return report;
}

std::optional<std::string> report_on_ticket_file(const std::string& path) {
  struct stat status{};
  const bool can_be_read_twice =
      stat(path.c_str(), &status) == 0 && (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode));
  if (!can_be_read_twice || starts_as_own_json(path)) return std::nullopt;
  GivenFiles given;
  try {
    given = read_given_files({path});
  } catch (const OverLimit&) {
    return std::nullopt;  // a file of many reports has other limits
  }
  if (given.kind != GivenFiles::Kind::node) return std::nullopt;
  // Reports are told apart by their hosts' names, and ordered by their times.
  given.ticket.recording.answers.try_emplace({Kind::file, "/etc/hostname"}, replace_all(path, " ", "_"));
  given.ticket.recording.time = format_time(status.st_mtime);
  const Report report = judge_ticket(given.ticket, {});
  const bool shows_devices =
      !report.facts->node.gpus.empty() || !report.facts->node.nics.empty() || report.verdict == Verdict::not_ready;
  return shows_devices ? std::optional(report_json(report, {})) : std::nullopt;
}

bool is_sosreport_folder(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(std::filesystem::path(path) / "sos_commands", ignored);
}

}  // namespace gdr
