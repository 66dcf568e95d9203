#include "checks/logs/rules.hpp"
#include "gdr/library.hpp"

namespace gdr {
namespace {

// A program comes before the libraries whose words it repeats.
std::vector<RuleSet> all_rule_sets() {
  using namespace rules;
  std::vector<RuleSet> all = kernel_family();
  for (const Library* library : libraries()) {
    if (library->log_rules) append(all, library->log_rules());
  }
  for (const auto family :
       {transfer_engine_family, perftest_family, mpi_family, verbs_family, cuda_family, framework_family}) {
    append(all, family());
  }
  return all;
}

}  // namespace

const std::vector<RuleSet>& rule_sets() {
  static const std::vector<RuleSet> all = all_rule_sets();
  return all;
}

}  // namespace gdr
