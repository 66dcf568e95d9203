// Turns the differences from a good node into findings.
#include "commands/like/good_node.hpp"

#include "base/phrases.hpp"
#include "commands/diff/diff.hpp"

namespace gdr {
namespace {

using Changes = std::vector<Diff::Change>;

constexpr std::size_t most_named_devices = 4;

// The warnings that mean that jobs run slower or fail today. The others, such as a kernel that awaits its first boot,
// must not drain a node.
bool harms_jobs(Code code) {
  using enum Code;
  constexpr std::array harmful{
      bar1_small,          port_down,           roce_gid_missing,        memlock_low,         port_slow,
      port_errors,         roce_mtu_mismatch,   pkey_not_default,        link_layer_mismatch, topology_refused,
      registration_failed, transfer_failed,     vmm_registration_failed, bandwidth_low,       topology_far,
      acs_redirect,        iommu_translating,   link_degraded,           pcie_errors,         data_direct_blocked,
      env_disables_gdr,    nccl_misses_peermem, job_without_gdr};
  return has(harmful, code) || route_closed_by(name_of(code)).has_value();
}

bool is_loss(const Diff::Change& change) {
  return change.kind == Diff::Change::Kind::fact && change.worse && change.used_by_jobs && change.code;
}

// A run that was narrowed to some devices is not held to the others.
Changes changes_in_scope(const Snapshot& good, const Snapshot& node) {
  const Strings gpus = texts_of(member(member(node.json, "selection"), "gpus"));
  const Strings nics = texts_of(member(member(node.json, "selection"), "nics"));
  const bool nics_are_named = !member(member(node.json, "policy"), "nic").empty();
  return filter(compare_nodes(good, node).changes, [&](const Diff::Change& change) {
    if (change.kind != Diff::Change::Kind::fact || change.subject.empty()) return true;
    if (change.to == "absent") return change.is_gpu || !nics_are_named;
    return has(change.is_gpu ? gpus : nics, change.subject);
  });
}

// The name of a NIC that is gone may have passed to the next one, so its address names it.
Finding lost_device(const Diff::Change& change) {
  const std::string device = change.is_gpu ? change.label : say("the NIC at {}", change.pci);
  return {.code = Code::device_count_low,
          .status = Status::fail,
          .subjects = {change.pci},
          .message = say("The good node has {}, and this node does not.", device),
          .evidence = {{"the good node", say("has {} at {}", change.is_gpu ? "a GPU" : change.label, change.pci)}},
          .headline = device + " is missing"};
}

Finding lesser_value(const ChangeLine& line) {
  const Diff::Change& change = *line.first;
  const std::string what = line.labels.size() == 1 ? say("{} has {}", change.label, change.fact) : change.fact;
  return {.code = change.code.value_or(Code::differs_from_baseline),
          .status = Status::fail,
          .subjects = line.subjects,
          .message = say("The {} is {}, and {} on the good node.", change.fact, change.to, change.from),
          .evidence = {{"the good node", say("{} is {}", line.what(2), change.from)}},
          .headline = say("{} {}, not {}", what, change.to, change.from)};
}

std::vector<Finding> losses_among(const Changes& changes) {
  const Changes losses = filter(changes, is_loss);
  std::vector<Finding> findings;
  for (const Diff::Change& change : losses) {
    if (change.code == Code::device_count_low) findings.push_back(lost_device(change));
  }
  for (const ChangeLine& line : change_lines(losses)) {
    if (line.first->code != Code::device_count_low) findings.push_back(lesser_value(line));
  }
  return findings;
}

// --all-pairs also tries pairs that jobs do not use, and that the good node may never have tried.
bool may_be_of_a_far_pair(Code code, const Changes& changes) {
  constexpr std::array of_a_pair{Code::topology_refused, Code::registration_failed, Code::transfer_failed,
                                 Code::vmm_registration_failed, Code::bandwidth_low};
  const auto is_lost_route = [](const Diff::Change& change) { return change.worse && change.is_route; };
  return has(of_a_pair, code) && std::ranges::none_of(changes, is_lost_route);
}

std::vector<Finding> new_warnings_among(const Changes& changes, bool tried_more_pairs) {
  std::vector<Finding> findings;
  for (const Diff::Change& change : changes) {
    if (change.kind != Diff::Change::Kind::finding || !change.worse || !change.code) continue;
    if (change.to == name_of(Status::unknown) || !harms_jobs(*change.code)) continue;
    if (tried_more_pairs && may_be_of_a_far_pair(*change.code, changes)) continue;
    Finding& finding = findings.emplace_back(Finding{.code = *change.code, .status = Status::fail});
    if (!change.subject.empty()) finding.subjects = {change.subject};
  }
  return findings;
}

// What is worse on a node that fails most likely follows from its fault.
Changes other_differences(const Changes& changes, const std::vector<Finding>& failures) {
  return filter(changes, [&](const Diff::Change& change) {
    if (change.kind != Diff::Change::Kind::fact || change.is_incidental) return false;
    const bool is_said = change.code && std::ranges::count(failures, *change.code, &Finding::code) > 0;
    return !is_said && !(change.worse && !failures.empty());
  });
}

Finding differs_from_good_node(const Changes& differences) {
  Finding finding{.code = Code::differs_from_baseline, .status = Status::warn};
  Strings texts;
  for (const ChangeLine& line : change_lines(differences)) {
    texts.push_back(say("{} {} (good: {})", line.what(1), line.first->to, line.first->from));
    finding.evidence.push_back({line.what(2), say("{}; the good node has {}", line.first->to, line.first->from)});
    for (const std::string& subject : line.subjects) add_once(finding.subjects, Subject(subject));
  }
  Strings facts;
  for (const Diff::Change& change : differences) add_once(facts, change.fact);
  finding.message = say("This node differs from the good one in: {}.", join(facts, ", "));
  finding.headline = some_of(texts, 2);
  return finding;
}

std::vector<Code> ignored_in(const SavedJson& report) {
  std::vector<Code> codes;
  for (const std::string& name : texts_of(member(member(report, "policy"), "ignore"))) {
    if (const auto code = find_code(name)) codes.push_back(*code);
  }
  return codes;
}

// What the judge needs of them. A code of a later release is left out.
std::vector<Finding> saved_findings(const SavedJson& report) {
  std::vector<Finding> findings;
  for (const SavedJson& saved : member(report, "findings")) {
    const auto code = find_code(text_of(saved, "code"));
    if (!code) continue;
    findings.push_back({.code = *code,
                        .status = from_name<Status>(text_of(saved, "status")).value_or(Status::unknown),
                        .scope = from_name<Scope>(text_of(saved, "scope")).value_or(Scope::node),
                        .subjects = texts_of(member(saved, "subjects"))});
  }
  return findings;
}

// What a node has less of fails under its own code, and another version or setting is differs-from-baseline.
// A finding without a message only says that the node's own finding of that code fails.
std::vector<Finding> shortfalls_of(const Snapshot& node, const Snapshot& good) {
  const Changes changes = changes_in_scope(good, node);
  std::vector<Finding> findings = losses_among(changes);
  append(findings, new_warnings_among(changes, node.tried_all_pairs() && !good.tried_all_pairs()));
  const Changes differences = other_differences(changes, findings);
  if (!differences.empty()) findings.push_back(differs_from_good_node(differences));
  return findings;
}

}  // namespace

Ruling judge_like_good_node(const Snapshot& good, const SavedJson& report) {
  Case found{.findings = saved_findings(report), .supported = Verdict::ready};
  add_shortfalls(found.findings, shortfalls_of({report}, good));
  found.name_subjects = [](const Finding& finding) {
    const std::size_t count = finding.subjects.size();
    return count > most_named_devices ? Strings{counted(count, "device")} : list_in_summary(finding.subjects.texts());
  };
  const bool node_scope = text_of(member(report, "policy"), "scope") == "node";
  return judge(std::move(found), {.node_scope = node_scope, .ignored = ignored_in(report)});
}

// The node is compared by its report, as `fleet` and `diff` compare it, so that all three agree.
Report diagnose_like_good_node(const Recording& recording, const Policy& policy) {
  if (policy.like_report.empty()) return diagnose(recording, policy);
  const SavedJson good = parse_saved_json(policy.like_report);
  return diagnose(recording, policy, [&](const Report& alone) { return shortfalls_of({as_saved(alone)}, {good}); });
}

}  // namespace gdr
