#pragma once

#include <stdexcept>

#include "base/algorithms.hpp"
#include "gdr/log_rule.hpp"

// The words in which rules are written, and the families of them.
namespace gdr::rules {

using enum Code;
using enum Operation;

using Family = std::vector<RuleSet>;

Family cuda_family();
Family efa_family();
Family framework_family();
Family gdrcopy_family();
Family kernel_family();
Family mooncake_family();
Family mpi_family();
Family nccl_family();
Family nvshmem_family();
Family perftest_family();
Family transfer_engine_family();
Family verbs_family();

// Rules are constants, so a keyword that the index could not find stops the build.
constexpr Rule rule_for(std::string_view pattern, const Meaning& meaning) {
  if (pattern.substr(0, pattern.find('*')).size() < shortest_keyword)
    throw std::logic_error("the keyword is too short");
  return {.pattern = pattern, .meaning = meaning};
}

constexpr Rule failure(std::string_view pattern, Causes causes, std::string_view hint = "") {
  return rule_for(pattern, {causes, hint, Weight::error});
}
constexpr Rule peer_failure(std::string_view pattern, Causes causes, std::string_view hint) {
  return rule_for(pattern, {causes, hint, Weight::peer_error});
}
constexpr Rule follow_on(
    std::string_view pattern, Causes causes,
    std::string_view hint = "This only follows from another error, which should be just before it.") {
  return rule_for(pattern, {causes, hint, Weight::follow_on});
}
constexpr Rule notice(std::string_view pattern, Causes causes, std::string_view hint = "") {
  return rule_for(pattern, {causes, hint, Weight::notice});
}
// It ends jobs, and has nothing to do with GPUDirect RDMA.
constexpr Rule unrelated(std::string_view pattern, std::string_view hint) { return failure(pattern, {}, hint); }
// It keeps a later rule from taking the line.
constexpr Rule harmless(std::string_view pattern) { return rule_for(pattern, {}); }

// The operation failed, and the number in the line, if there is one, says why.
constexpr Rule by_number(std::string_view pattern, Operation operation) {
  Rule rule = harmless(pattern);
  rule.operation = operation;
  return rule;
}
// Only the number in the line shows that the operation failed.
constexpr Rule only_by_number(std::string_view pattern, Operation operation) {
  Rule rule = by_number(pattern, operation);
  rule.needs_number = true;
  return rule;
}
constexpr Rule makes_likeliest(std::string_view pattern, Code code) {
  Rule rule = harmless(pattern);
  rule.makes_likeliest = code;
  return rule;
}

// The program goes on after it.
constexpr Rule survived(Rule rule) {
  rule.meaning.weight = Weight::notice;
  return rule;
}
constexpr Rule shows(Sign sign, Rule rule) {
  rule.shows = sign;
  return rule;
}
constexpr Rule only_with(Sign sign, Rule rule) {
  rule.counts_only_with = sign;
  return rule;
}
constexpr Rule only_without(Sign sign, Rule rule) {
  rule.counts_only_without = sign;
  return rule;
}
constexpr Rule symptom(Rule rule) {
  rule.is_symptom = true;
  return rule;
}
constexpr Rule only_beside(Sign sign, Rule rule) {
  rule.counts_only_beside = sign;
  return rule;
}
constexpr Rule tells(decltype(Rule::tells) note, Rule rule) {
  rule.tells = note;
  return rule;
}
// A healthy line that gives facts.
constexpr Rule fact(std::string_view pattern, decltype(Rule::tells) note) {
  Rule rule = tells(note, harmless(pattern));
  rule.only_tells = true;
  return rule;
}
// For `tells` and `fact`, where the line itself is the fact.
template <bool LoggedProcess::* flag>
void sets(const FactLine& /*line*/, LoggedProcess& process) {
  process.*flag = true;
}
constexpr Rule device_fault(Rule rule) {
  rule.is_device_fault = true;
  return rule;
}

// For RuleSet::needs_proof. A library's own choice can be confirmed only by running it.
inline bool is_own_choice(const Meaning& meaning) {
  return meaning.weight == Weight::notice || has(meaning.causes, job_without_gdr);
}
inline bool is_follow_on(const Meaning& meaning) { return meaning.weight == Weight::follow_on; }
inline bool is_any_message(const Meaning& /*meaning*/) { return true; }

// The causes of symptoms that many programs report.
constexpr Causes no_device{uverbs_node_missing, verbs_provider_missing, port_down, no_rdma_nic, env_disables_gdr};
constexpr Causes no_such_device{device_missing, uverbs_node_missing, verbs_provider_missing, port_down};
constexpr Causes no_gdrdrv{gdrdrv_not_loaded, gdrdrv_node_missing, gdrdrv_node_denied, gdrdrv_node_stale};
constexpr Causes no_route{peermem_not_loaded, peermem_not_installed, peermem_api_missing, driver_proprietary};
constexpr Causes no_export{driver_proprietary, dmabuf_export_unsupported, gpu_unsupported};
constexpr Causes lost_peer{peer_unreachable, port_down, roce_gid_missing};
constexpr Causes lost_transfer{peer_unreachable, acs_redirect, transfer_failed, port_down};
constexpr Causes wrong_bytes{data_corrupt, acs_redirect, iommu_translating};
constexpr Causes bad_link{port_down, port_errors};

constexpr std::string_view peer_is_silent =
    "The peer did not answer. Its process may have died first, or the two NICs may have no path between them.";
constexpr std::string_view name_may_be_wrong =
    "The job names a NIC that it cannot use here. NIC names can differ from node to node.";

}  // namespace gdr::rules
