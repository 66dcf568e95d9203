#include "commands/diff/diff.hpp"

namespace gdr {
namespace {

using Renaming = std::map<std::string, std::string>;

std::string renamed(const std::string& subject, const Renaming& names) {
  const auto found = names.find(subject);
  return found == names.end() ? subject : found->second;
}

// Such a finding says nothing of the node, only that a part of it was not looked at.
bool only_marks_a_gap(const std::string& code) {
  return is_one_of(code, {"gpu-busy", "acs-unreadable", "not-observed", "probe-in-progress"});
}

// Evidence names its source: a file, a variable, or a call into a driver and what that led to.
bool is_of_a_call(const SavedJson& evidence) {
  constexpr std::array starts{"ibv_", "mlx5dv_", "cu",        "CUDA attribute", "nvml",          "NVML",
                              "gdr_", "NCCL's ", "transfer ", "RDMA write",     "the same test", "wrong bytes"};
  const std::string source = text_of(evidence, "source");
  return std::ranges::any_of(starts, [&](const char* start) { return source.starts_with(start); });
}

// Tells whether one run would have made a finding of another's, had the fault been there.
class RunView {
 public:
  RunView(const Snapshot& run, const Snapshot& other_run) : coverage_(run.coverage), other_(other_run.coverage) {
    for (const SavedJson& check : member(run.json, "checks")) {
      if (!is_one_of(text_of(check, "status"), {"skip", "unknown"})) completed_checks_.insert(text_of(check, "id"));
    }
    for (const Device& gpu : run.inventory.gpus) gpus_.insert(gpu.pci);
    for (const SavedJson& finding : member(run.json, "findings")) {
      const std::string code = text_of(finding, "code");
      codes_.insert(code);
      if (code == "gpu-busy") append(busy_gpus_, texts_of(member(finding, "subjects")));
      if (is_one_of(code, {"probe-timeout", "probe-crashed"})) completed_checks_.insert(text_of(finding, "check"));
    }
  }

  // The subjects are in this run's names.
  bool looked_for(const SavedJson& finding, const Strings& subjects) const {
    const std::string check = text_of(finding, "check");
    if (!check.empty() && !completed_checks_.contains(check)) return false;
    const bool needs_calls = check.starts_with("proof.") || rests_on_calls(finding);
    if (needs_calls && coverage_.depth < other_.depth) return false;
    if (needs_option_it_lacked(finding)) return false;
    const Strings gpus = filter(subjects, [&](const std::string& subject) { return gpus_.contains(subject); });
    const auto examined = [&](const std::string& gpu) {
      return coverage_.has_gpu(gpu) && !(needs_calls && has(busy_gpus_, gpu));
    };
    return gpus.empty() || std::ranges::any_of(gpus, examined);
  }

  // A run on fewer devices may have left out any bridge.
  bool looked_at(const std::string& subject) const {
    if (subject.empty() || coverage_.has_devices_of(other_)) return true;
    if (gpus_.contains(subject)) return coverage_.has_gpu(subject);
    return !parse_pci_address(subject) && coverage_.has_nic(subject);
  }

  // A transfer or an option such as --require changes what a finding weighs.
  bool weighs_alike() const { return coverage_.depth == other_.depth && coverage_.options == other_.options; }

 private:
  // Files show nothing of it, or this run has the part that they show.
  bool rests_on_calls(const SavedJson& finding) const {
    const SavedJson& evidence = member(finding, "evidence");
    const auto calls = std::count_if(evidence.begin(), evidence.end(), is_of_a_call);
    return calls > 0 && (calls == std::ssize(evidence) || codes_.contains(text_of(finding, "code")));
  }

  bool needs_option_it_lacked(const SavedJson& finding) const {
    const std::string grounds = text_of(finding, "message") + text_of(finding, "evidence");
    const bool counts_devices = text_of(finding, "code") == "device-count-low";
    return std::ranges::any_of(other_.options, [&](const std::string& option) {
      if (coverage_.options.contains(option)) return false;
      if (is_one_of(option, {"--expect-gpus", "--expect-nics", "--expect-rails"})) return counts_devices;
      return contains(grounds, option.starts_with("--expect-") ? "expect" : cut(option, ' ').first);
    });
  }

  const Coverage& coverage_;
  const Coverage& other_;
  std::set<std::string> completed_checks_;
  std::set<std::string> codes_;
  std::set<std::string> gpus_;
  Strings busy_gpus_;
};

struct SavedFinding {
  Status status = Status::skip;
  bool other_run_looked = false;
};
using SavedFindings = std::map<std::pair<std::string, std::string>, SavedFinding>;  // by code and new subject

// A note stands for the node as a whole, so that it does not differ for each device that came or went.
SavedFindings findings_in(const SavedJson& report, const RunView& other_run, const Renaming& to_other_names,
                          const Renaming& to_new_names) {
  SavedFindings findings;
  for (const SavedJson& finding : member(report, "findings")) {
    const std::string code = text_of(finding, "code");
    const Status status = from_name<Status>(text_of(finding, "status")).value_or(Status::unknown);
    Strings subjects = texts_of(member(finding, "subjects"));
    const Strings there = collect(subjects, [&](const std::string& name) { return renamed(name, to_other_names); });
    const auto looked_at = [&](const std::string& name) { return other_run.looked_at(name); };
    const bool looked_for = !only_marks_a_gap(code) && other_run.looked_for(finding, there) &&
                            (there.empty() || std::ranges::any_of(there, looked_at));
    if (subjects.empty() || status == Status::info) subjects = {""};
    for (const std::string& subject : subjects) {
      SavedFinding& saved = findings[{code, renamed(subject, to_new_names)}];
      saved.status = std::max(saved.status, status);
      if (looked_for && looked_at(renamed(subject, to_other_names))) saved.other_run_looked = true;
    }
  }
  return findings;
}

// One run has only a note with this code, where the other has a graver finding.
bool is_note_beside_graver(const std::string& code, const SavedFindings& one, const SavedFindings& other) {
  const auto first_of_other = other.lower_bound({code, ""});
  const bool other_has_code = first_of_other != other.end() && first_of_other->first.first == code;
  return one.contains({code, ""}) && other_has_code && !other.contains({code, ""});
}

SavedFinding find_or_none(const SavedFindings& findings, const SavedFindings::key_type& key) {
  const auto found = findings.find(key);
  return found == findings.end() ? SavedFinding() : found->second;
}

bool closes_an_open_route(const std::string& code, const SavedFindings& old_findings) {
  const std::optional<Route> route = route_closed_by(code);
  const auto closed_it = [&](const auto& old) { return route_closed_by(old.first.first) == route; };
  return route && std::ranges::none_of(old_findings, closed_it);
}

std::string status_text(const SavedFinding& saved) {
  return saved.status == Status::skip ? "" : std::string(name_of(saved.status));
}

}  // namespace

std::optional<Route> route_closed_by(std::string_view code) {
  if (code.starts_with("peermem-") && code != name_of(Code::peermem_legacy)) return Route::peermem;
  if (code.starts_with("dmabuf-") || code == name_of(Code::driver_proprietary)) return Route::dmabuf;
  return std::nullopt;
}

FindingDifferences compare_findings(const Snapshot& before, const Snapshot& after, const Renaming& successors) {
  Renaming predecessors;
  for (const auto& [old_name, new_name] : successors) predecessors[new_name] = old_name;
  const RunView old_run(before, after);
  const RunView new_run(after, before);
  const SavedFindings old_findings = findings_in(before.json, new_run, successors, successors);
  const SavedFindings new_findings = findings_in(after.json, old_run, predecessors, {});
  SavedFindings all = old_findings;
  all.insert(new_findings.begin(), new_findings.end());

  FindingDifferences differences;
  for (const auto& [key, either] : all) {
    const auto& [code, subject] = key;
    const SavedFinding old = find_or_none(old_findings, key);
    const SavedFinding now = find_or_none(new_findings, key);
    if (old.status == now.status) continue;
    const bool both_have_it = (old_findings.contains(key) && new_findings.contains(key)) ||
                              is_note_beside_graver(code, old_findings, new_findings) ||
                              is_note_beside_graver(code, new_findings, old_findings);
    const bool only_weighed_differently = both_have_it && !old_run.weighs_alike();
    if (only_weighed_differently || !(old.other_run_looked || now.other_run_looked)) {
      differences.set_aside.insert(code);
      continue;
    }
    const bool is_alarm = now.status > old.status && now.status >= Status::unknown;
    differences.changes.push_back({.kind = Diff::Change::Kind::finding,
                                   .fact = code,
                                   .subject = subject,
                                   .from = status_text(old),
                                   .to = status_text(now),
                                   .worse = is_alarm || closes_an_open_route(code, old_findings),
                                   .code = find_code(code)});
  }
  return differences;
}

}  // namespace gdr
