#include "checks/libraries/efa/libfabric.hpp"

#include "checks/libraries/efa/changes.hpp"
#include "checks/libraries/setting_findings.hpp"
#include "checks/logs/rules.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {
namespace {

constexpr std::string_view libfabric_variables =
    "FI_HMEM FI_HMEM_DISABLE_P2P FI_HMEM_CUDA_USE_DMABUF FI_EFA_USE_DEVICE_RDMA";
using LibfabricVariable = VariableIn<libfabric_variables>;

std::optional<Setting> if_one_of(const Node& node, LibfabricVariable variable,
                                 std::initializer_list<std::string_view> values) {
  const auto setting = node.settings.setting(variable.name);
  return setting && is_one_of(lower(setting->value), values) ? setting : std::nullopt;
}

std::optional<Setting> if_switched_off(const Node& node, LibfabricVariable variable) {
  return if_one_of(node, variable, {"0", "false", "no", "off"});
}

// The list is split on semicolons only, and an empty one means all.
std::optional<Setting> list_without_cuda(const Node& node) {
  const auto setting = node.settings.setting("FI_HMEM");
  const bool lacks_cuda = setting && !setting->value.empty() && !has(split(lower(setting->value), ";"), "cuda");
  return lacks_cuda ? setting : std::nullopt;
}

void check_libfabric(const Facts& facts, CheckResult& out) {
  if (const auto list = list_without_cuda(facts.node)) {
    Strings kinds = split(lower(list->value), ";, ");
    add_once(kinds, "cuda");
    out.add(disabling_setting(*list,
                              "libfabric splits this list on semicolons, finds no cuda, and leaves GPU memory alone.",
                              join(kinds, ";")));
  } else if (const auto setting = libfabric_gpu_off(facts)) {
    out.add(disabling_setting(*setting, "libfabric keeps the NIC away from GPU memory.", ""));
  }
}

const Check jobs_libfabric{
    .id = "jobs.libfabric",
    .area = "libfabric",
    .title = "libfabric may reach GPU memory",
    .needs = {"nic.support"},
    .codes = {Code::env_disables_gdr},
    .run = check_libfabric,
};

}  // namespace

bool uses_efa(const Facts& facts) {
  return std::ranges::any_of(facts.plan.usable, [](const Nic* nic) { return nic->family == NicFamily::efa; });
}

std::optional<Setting> libfabric_gpu_off(const Facts& facts) {
  if (auto list = list_without_cuda(facts.node)) return list;
  if (auto setting = if_one_of(facts.node, "FI_HMEM_DISABLE_P2P", {"1", "true", "yes", "on"})) return setting;
  return uses_efa(facts) ? if_switched_off(facts.node, "FI_EFA_USE_DEVICE_RDMA") : std::nullopt;
}

std::optional<Setting> libfabric_dmabuf_off(const Node& node) {
  return if_switched_off(node, "FI_HMEM_CUDA_USE_DMABUF");
}

extern const Library efa_library{
    .title = "aws-ofi-nccl",
    .variables = libfabric_variables,
    .public_names = "amazon efa ofi-nccl aws-ofi-nccl",
    .changes = aws_plugin::changes,
    .checks = {&jobs_libfabric},
    .shared_variables = "FI_EFA_USE_DEVICE_RDMA",
    .log_rules = rules::efa_family,
    .topics = "efa aws",
    .topic_codes = {Code::nccl_plugin_missing, Code::driver_proprietary, Code::peer_unreachable},
};

}  // namespace gdr::checks
