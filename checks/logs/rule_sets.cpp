#include "checks/logs/rules.hpp"

namespace gdr {
namespace {

// A program comes before the libraries whose words it repeats.
std::vector<RuleSet> all_rule_sets() {
  using namespace rules;
  std::vector<RuleSet> all;
  for (const auto family :
       {kernel_family, ucx_family, gdrcopy_family, efa_family, nvshmem_family, nccl_family, transfer_engine_family,
        perftest_family, mpi_family, verbs_family, cuda_family, framework_family}) {
    for (const RuleSet& set : family()) all.push_back(set);
  }
  return all;
}

}  // namespace

const std::vector<RuleSet>& rule_sets() {
  static const std::vector<RuleSet> all = all_rule_sets();
  return all;
}

}  // namespace gdr
