#pragma once

#include <fstream>
#include <sstream>

#include "base/sizes.hpp"
#include "catch.hpp"
#include "core/report.hpp"
#include "sources/capture/capture.hpp"
#include "sources/sysroot/copied_tree.hpp"

namespace gdr {

inline std::string read_test_file(const std::string& path) {
  std::stringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

inline Recording kept_recording(const std::string& name) {
  return load_capture(read_test_file(GDR_TESTS_DIR "/captures/" + name)).recording;
}

// "verdict root-cause", then "+code" for each other warning or failure.
inline std::string answer_of(const Report& report) {
  std::string answer(name_of(report.verdict));
  if (report.root_cause()) answer += say(" {}", name_of(report.root_cause()->code));
  for (const Finding& finding : report.findings) {
    if (finding.status >= Status::warn && &finding != report.root_cause()) answer += say(" +{}", name_of(finding.code));
  }
  return answer;
}

// `list` and the manual say which codes each check can report.
inline void require_declared(const Finding& finding) {
  const auto check = std::ranges::find(registry(), finding.check, &Check::id);
  if (check == registry().end() || !has(check->codes, finding.code)) {
    FAIL(finding.check << " does not declare " << name_of(finding.code));
  }
}

bool changes_something(const Strings& steps);

inline void require_remedy(const Finding& finding) {
  const Strings steps = finding.fix.steps_with_reboot();
  if (finding.status >= Status::warn && !changes_something(steps))
    FAIL_CHECK("the fix of " << name_of(finding.code) << " changes nothing: " << join(steps, " "));
}

// One H100 and one ConnectX-7 on one switch, on which both routes moved their bytes. A test changes one fact.
struct Healthy {
  static const Recording& recording() {
    static const Recording kept = kept_recording("ready/staged-roce.json");
    return kept;
  }

  Node node = read_node(recording());
  Trials trials = read_trials(recording());
  Policy policy;

  Gpu& gpu() { return node.gpus.at(0); }
  Nic& nic() { return node.nics.at(0); }
  PciFunction& bridge_above_nic() { return node.pci.at(node.function(nic().pci).bridges.back()); }
  GpuTrial& gpu_trial() { return trials.gpus.at(gpu().pci); }
  PairTrial& pair_trial() { return trials.pairs.at({nic().name, gpu().pci}); }
  void set(const std::string& variable, const std::string& value) { node.settings.environment[variable] = value; }

  void be_passive() {
    node.source = &passive_node;
    trials = {};
  }
  void refuse(Route route, int error) {
    pair_trial().routes[route] = {
        .outcome = Outcome::fails,
        .result = {route == Route::dmabuf ? "ibv_reg_dmabuf_mr" : "ibv_reg_mr", error, "", Domain::system}};
  }
  void fail_transfers() {
    for (Attempt& attempt : pair_trial().routes.values) {
      if (attempt.registered) attempt = {.outcome = Outcome::fails, .registered = true, .wc_status = 4};
    }
  }

  Report report() const {
    Report made = diagnose(node, trials, policy);
    for (const Finding& one : made.findings) {
      require_declared(one);
      require_remedy(one);
    }
    return made;
  }
  std::string answer() const { return answer_of(report()); }
  Finding finding(Code code) const {
    const auto found = filter(report().findings, [&](const Finding& one) { return one.code == code; });
    REQUIRE(!found.empty());
    return found[0];
  }
  CheckReport check(std::string_view id) const {
    return filter(report().checks, [&](const CheckReport& line) { return line.check->id == id; }).at(0);
  }
  std::string fix(Code code) const { return join(finding(code).fix.steps, "\n"); }
};

}  // namespace gdr
