#include "checks/links/checks.hpp"

namespace gdr::fabric {
namespace {

// A fault that the site ignores still leaves its rails unproven, which the coverage then says.
void apply_site_policy(Judgement& judgement, const Policy& policy) {
  for (PlacedFinding& placed : judgement.findings) {
    Finding& finding = placed.finding;
    if (has(policy.ignored, finding.code)) {
      finding.status = Status::info;
    } else if (finding.status == Status::warn && has(policy.escalated, finding.code)) {
      finding.status = Status::fail;
    }
  }
}

std::optional<std::size_t> first_with(const Judgement& judgement, Status status) {
  const auto& findings = judgement.findings;
  const auto found =
      std::ranges::find(findings, status, [](const PlacedFinding& placed) { return placed.finding.status; });
  if (found == findings.end()) return std::nullopt;
  return static_cast<std::size_t>(found - findings.begin());
}

void decide(Judgement& judgement) {
  const std::optional<std::size_t> failure = first_with(judgement, Status::fail);
  if (!failure && !first_with(judgement, Status::unknown)) judge_coverage(judgement);
  judgement.root_index = failure ? failure : first_with(judgement, Status::unknown);
  if (judgement.root_index) {
    judgement.verdict = failure ? Verdict::not_ready : Verdict::unknown;
  } else {
    judgement.verdict = judgement.run.wishes.gpu_memory ? Verdict::ready : Verdict::likely_ready;
  }
}

std::vector<Place> places_that_fail(const Judgement& judgement) {
  std::set<Place> places;
  for (const PlacedFinding& placed : judgement.findings) {
    if (placed.finding.status == Status::fail) places.insert(placed.places.begin(), placed.places.end());
  }
  return {places.begin(), places.end()};
}

int exit_status_of(const Judgement& judgement, FailOn fail_on) {
  if (fail_on == FailOn::never) return 0;
  if (judgement.verdict == Verdict::unknown) return 2;
  const bool warned = fail_on == FailOn::warn && first_with(judgement, Status::warn);
  return judgement.verdict == Verdict::not_ready || warned ? 1 : 0;
}

}  // namespace

void add_finding(Judgement& judgement, const char* check, Finding finding, const std::set<Place>& places) {
  if (places.empty()) return;
  finding.check = check;
  for (const Place& place : places) {
    const std::string& host = judgement.run.names[place.rank];
    finding.subjects.push_back(place.nic.empty() ? host : say("{}/{}", host, place.nic));
  }
  judgement.findings.push_back({std::move(finding), {places.begin(), places.end()}});
}

void add_evidence(Finding& finding, const Evidence& evidence) {
  constexpr std::size_t most_evidence = 6;
  if (finding.evidence.size() < most_evidence && !evidence.value.empty()) add_once(finding.evidence, evidence);
}

std::vector<Link> working_links(const Judgement& judgement) {
  std::vector<Link> links;
  links.reserve(judgement.links.size());
  for (const JudgedLink& judged : judgement.links) {
    if (judged.status == LinkStatus::works) links.push_back(Link::of(judgement, judged));
  }
  return links;
}

Judgement judge(Run run, const Policy& policy) {
  Judgement judgement{.run = std::move(run)};
  judge_hosts(judgement);
  judge_attendance(judgement);
  judge_links(judgement);
  judge_mtus(judgement);
  judge_rates(judgement, policy);
  apply_site_policy(judgement, policy);
  decide(judgement);
  judgement.suspects = places_that_fail(judgement);
  judgement.summary = summarise(judgement, policy);
  judgement.exit_status = exit_status_of(judgement, policy.fail_on);
  return judgement;
}

}  // namespace gdr::fabric
