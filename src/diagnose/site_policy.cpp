#include "diagnose/steps.hpp"

namespace gdr {
namespace {

Finding unseen_requirement(std::string_view name, const std::string& check, const std::string& reason) {
  return {.code = Code::not_observed,
          .status = Status::unknown,
          .subjects = {std::string(name)},
          .message = say("{} is required, and unknown: {}.", name, reason),
          .evidence = {{"--require", std::string(name)}},
          .check = check};
}

void require_library(Report& report, Feature feature, const Consumer& consumer) {
  const std::string name(name_of(feature)), check = "jobs." + name;
  if (consumer.uses_gdr == UsesGdr::yes) return;
  if (consumer.uses_gdr == UsesGdr::unknown)
    return report.findings.push_back(unseen_requirement(name, check, consumer.reason));
  bool explained = false;
  for (Finding& finding : report.findings) {
    // Another library's setting explains nothing here, though it has the same code.
    const bool foreign = is_one_of(finding.check, {"jobs.nccl", "jobs.ucx", "jobs.ibgda"}) && finding.check != check;
    if (foreign || !has(consumer.causes, finding.code)) continue;
    finding.status = Status::fail;
    explained = true;
  }
  if (explained) return;
  report.findings.push_back(
      {.code = Code::job_without_gdr,
       .status = Status::fail,
       .scope = Scope::process,
       .subjects = {name},
       .message = say("{} is required, and will not use GDR throughout: {}.", name, consumer.reason),
       .evidence = {{"--require", name}},
       .check = check});
}

// A route that is closed has already failed by its weight.
void require_route(Report& report, Route route) {
  const auto unseen = [&](const PairState& pair) {
    return pair.is_default && pair.routes[route].state == RouteState::State::unseen;
  };
  if (std::ranges::none_of(report.facts->pairs, unseen)) return;
  report.findings.push_back(unseen_requirement(name_of(route), "proof.transfer", "its modules were not seen"));
}

}  // namespace

void apply_policy(Report& report) {
  const Facts& facts = *report.facts;
  for (const Feature feature : facts.policy.required) {
    switch (feature) {
      case Feature::dmabuf: require_route(report, Route::dmabuf); break;
      case Feature::peermem: require_route(report, Route::peermem); break;
      case Feature::nccl: require_library(report, feature, facts.nccl); break;
      case Feature::ucx: require_library(report, feature, facts.ucx); break;
      case Feature::ibgda: require_library(report, feature, facts.ibgda); break;
      case Feature::gdrcopy: break;  // its own check does that
    }
  }
  for (Finding& finding : report.findings) {
    if (has(facts.policy.ignored, finding.code)) {
      finding.ignored =
          finding.status == Status::fail || (finding.status == Status::unknown && finding.code != Code::acs_unreadable);
      finding.status = Status::info;
    } else if (finding.status == Status::warn && has(facts.policy.escalated, finding.code)) {
      finding.status = Status::fail;
    }
  }
}

}  // namespace gdr
