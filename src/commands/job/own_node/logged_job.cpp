#include "commands/job/own_node/own_node.hpp"

#include "checks/job/causes.hpp"
#include "commands/explain/explain.hpp"
#include "core/report.hpp"

namespace gdr {
namespace {

bool fails_on(const Finding& finding, const std::string& host) {
  return finding.status == Status::fail && std::ranges::count(finding.subjects, host, &Subject::host) > 0;
}

const Match* error_behind(const Finding& finding, const Explanation& log, const std::string& host) {
  const auto found = std::ranges::find_if(log.matches, [&](const Match& match) {
    return match.is_error() && match.candidates.front() == finding.code && has(match.hosts, host);
  });
  return found == log.matches.end() ? nullptr : &*found;
}

Strings libraries_on(const SeenJob& seen, const std::string& host) {
  Strings names;
  for (const JobProcess& process : seen.processes) {
    if (process.host != host) continue;
    for (const std::string& library : process.libraries) add_once(names, lower(cut(library, ' ').first));
  }
  return names;
}

std::optional<Finding> cause_of_error(const checks::NodeView& view, const Match& error) {
  for (const Code code : error.candidates) {
    const auto found = std::ranges::find_if(view.findings, [&](const Finding& finding) {
      return finding.code == code && finding.scope == Scope::node && finding.status != Status::unknown;
    });
    if (found != view.findings.end()) return *found;
  }
  Match narrowed = error;
  std::erase_if(narrowed.candidates, [&](Code code) { return checks::is_ruled_out(view.facts, code); });
  if (narrowed.candidates == error.candidates) return std::nullopt;
  if (narrowed.candidates.empty()) narrowed.candidates = {Code::registration_failed};
  Finding finding = finding_of(narrowed);
  finding.evidence = {{"this node's modules", "the route to GPU memory is set up"}};
  return finding;
}

std::optional<Finding> cause_of_slow_path(const checks::NodeView& view, const Strings& libraries) {
  const std::vector<Finding> obstacles = checks::obstacles_to_gdr(view, libraries);
  const auto found = std::ranges::find_if(
      obstacles, [](const Finding& finding) { return finding.scope == Scope::node && !finding.secondary; });
  return found == obstacles.end() ? std::nullopt : std::optional(*found);
}

// The log's name for this host, if a failure in the log is about it. Else empty. NCCL logs a name up to its first dot.
std::string failing_host_named(const SeenJob& seen, const std::string& own_name) {
  for (const Finding& finding : seen.findings) {
    for (const Subject& subject : finding.subjects) {
      const bool is_own = lower(cut(subject.host, '.').first) == lower(cut(own_name, '.').first);
      if (is_own && finding.status == Status::fail) return subject.host;
    }
  }
  return "";
}

}  // namespace

SeenJob with_own_node(SeenJob seen, const Explanation& log, const Environment& environment) {
  const std::string host = failing_host_named(seen, own_host_name());
  if (host.empty()) return seen;
  Node node = read_own_node({environment});
  // This process is not the job, so its own limits and variables are never the cause.
  node.settings.environment.clear();
  node.process = {};
  const Report report = diagnose(std::move(node), {}, {});
  const Finding* fault = report.verdict == Verdict::not_ready ? report.root_cause() : nullptr;
  const checks::NodeView view{*report.facts, report.findings, fault};
  std::vector<Finding> findings;
  for (Finding& guess : seen.findings) {
    std::optional<Finding> cause;
    // A setting that the job has logged is no guess.
    if (fails_on(guess, host) && guess.code != Code::env_disables_gdr) {
      const Match* error = error_behind(guess, log, host);
      cause = error ? cause_of_error(view, *error) : cause_of_slow_path(view, libraries_on(seen, host));
    }
    if (!cause) {
      findings.push_back(guess);
      continue;
    }
    cause->status = Status::fail;
    cause->secondary = guess.secondary;
    cause->evidence.insert(cause->evidence.begin(), guess.evidence.begin(), guess.evidence.end());
    const auto is_here = [&](const Subject& subject) { return subject.host == host; };
    cause->subjects.clear();
    std::ranges::copy_if(guess.subjects, std::back_inserter(cause->subjects), is_here);
    const auto is_same = [&](const Finding& known) { return known.code == cause->code && fails_on(known, host); };
    if (std::ranges::none_of(findings, is_same)) findings.push_back(*cause);
    // The other hosts keep the guess.
    std::erase_if(guess.subjects, is_here);
    guess.secondary = true;
    if (!guess.subjects.empty()) findings.push_back(guess);
  }
  seen.findings = std::move(findings);
  return seen;
}

}  // namespace gdr
