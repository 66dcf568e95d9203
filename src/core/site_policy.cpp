#include "core/report.hpp"

namespace gdr {
namespace {

struct Requirement {
  std::string name;
  std::string check;  // under which it is reported
};

Finding unseen_requirement(const Requirement& required, const std::string& reason) {
  return {.code = Code::not_observed,
          .status = Status::unknown,
          .subjects = {required.name},
          .message = say("{} is required, and it is not known whether it works: {}.", required.name, reason),
          .evidence = {{"--require", required.name}},
          .headline = say("{} is required, and was not seen to work", required.name),
          .check = required.check};
}

// No other finding explains it, or the site ignores the one that does.
Finding unmet_requirement(const Requirement& required, Scope scope, const std::string& reason) {
  return {.code = Code::job_without_gdr,
          .status = Status::fail,
          .scope = scope,
          .subjects = {required.name},
          .message = say("{} is required, and will not serve GPUDirect RDMA throughout: {}.", required.name, reason),
          .evidence = {{"--require", required.name}},
          .headline = say("--require {} is not met", required.name),
          .check = required.check};
}

bool is_ignored(const Report& report, Code code) { return has(report.facts->policy.ignored, code); }

// Another library's setting explains nothing here, though it has the same code.
bool explains(const Facts& facts, const Finding& finding, const Consumer& consumer) {
  const bool of_another_library = std::ranges::any_of(facts.consumers, [&](const Consumer& other) {
    return other.name != consumer.name && finding.check.starts_with(other.check);
  });
  return !of_another_library && has(consumer.causes, finding.code);
}

// A finding about the node does not say why a library cannot do with what else is there. The way round comes first,
// unless one command fixes the node.
void offer_way_round(const Consumer& consumer, Finding& finding) {
  if (consumer.way_round.empty() || finding.check.starts_with(consumer.check)) return;
  finding.message += say(" {} is required, and {}.", consumer.title, consumer.reason);
  Fix& fix = finding.fix;
  if (fix.short_command.empty()) {
    const Strings on_the_node = fix.steps.empty() ? usual_fix(finding.code) : fix.steps_with_reboot();
    fix = {.steps = consumer.way_round, .alternative = on_the_node};
  } else {
    append(fix.alternative, consumer.way_round);
  }
}

void require_library(Report& report, const Consumer& consumer) {
  const Requirement required{std::string(consumer.name), std::string(consumer.check)};
  if (consumer.uses_gdr == UsesGdr::yes) return;
  if (consumer.uses_gdr == UsesGdr::unknown) {
    report.findings.push_back(unseen_requirement(required, consumer.reason));
    return;
  }
  bool explained = false;
  Scope scope = Scope::process;
  for (Finding& finding : report.findings) {
    if (!explains(*report.facts, finding, consumer)) continue;
    if (!is_ignored(report, finding.code)) {
      finding.status = Status::fail;
      explained = true;
      offer_way_round(consumer, finding);
    } else if (finding.scope == Scope::node) {
      scope = Scope::node;
    }
  }
  if (explained) return;
  report.findings.push_back(unmet_requirement(required, scope, consumer.reason));
  report.findings.back().fix.steps = consumer.way_round;
}

// For a requirement whose own findings already fail: it still fails where the site ignores all of them.
template <class Test>
void outlast_ignoring(Report& report, const Requirement& required, Test is_about_it) {
  const auto failures = filter(
      report.findings, [&](const Finding& finding) { return finding.status == Status::fail && is_about_it(finding); });
  const auto ignored = [&](const Finding& finding) { return is_ignored(report, finding.code); };
  if (failures.empty() || !std::ranges::all_of(failures, ignored)) return;
  report.findings.push_back(unmet_requirement(required, failures.front().scope, failures.front().title()));
}

void require_route(Report& report, Route route) {
  const Requirement required{std::string(name_of(route)), proof_check};
  std::vector<Code> causes;
  bool unseen = false;
  for (const PairState& pair : report.facts->pairs) {
    if (!pair.is_default) continue;
    unseen = unseen || pair.routes[route].state == RouteState::State::unseen;
    for (const Code cause : pair.routes[route].causes) add_once(causes, cause);
  }
  outlast_ignoring(report, required, [&](const Finding& finding) { return has(causes, finding.code); });
  if (unseen) report.findings.push_back(unseen_requirement(required, "its modules were not seen"));
}

void require_word(Report& report, const std::string& word) {
  const Library* library = find_library(word);
  if (!library) {
    require_route(report, from_name<Route>(word).value());
  } else if (library->assess) {
    require_library(report, report.facts->consumer(word));
  } else {
    const std::string check(library->checks.front()->id);
    outlast_ignoring(report, {word, check}, [&](const Finding& finding) { return finding.check == check; });
  }
}

}  // namespace

void apply_requirements(Report& report) {
  for (const std::string& word : report.facts->policy.required) require_word(report, word);
}

}  // namespace gdr
