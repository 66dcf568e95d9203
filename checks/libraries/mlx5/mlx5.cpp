#include "gdr/check.hpp"

namespace gdr::checks {
namespace {

void check_scatter_to_cqe(const Facts& facts, CheckResult& out) {
  const bool mlx5 = std::ranges::any_of(facts.plan.nics, [](const Nic* nic) { return nic->family == NicFamily::mlx5; });
  if (!mlx5 || !facts.node.source->shows_a_process) {
    out.skipped = mlx5 ? "the environment is not judged from files" : "no mlx5 NIC";
    return;
  }
  const auto value = facts.node.settings.variable("MLX5_SCATTER_TO_CQE");
  if (value == "0") return;
  out.add({.code = Code::scatter_to_cqe_on,
           .scope = Scope::process,
           .subjects = {"MLX5_SCATTER_TO_CQE"},
           .message = "Only programs that receive messages of up to 64 bytes straight into GPU memory need "
                      "MLX5_SCATTER_TO_CQE=0, which is not set. NCCL and UCX do not.",
           .evidence = {{"MLX5_SCATTER_TO_CQE", value.value_or("unset")}}});
}

const Check scatter_to_cqe{
    .id = "jobs.scatter-to-cqe",
    .area = "nics",
    .title = "Small receives into GPU memory are safe",
    .needs = {"nic.scope", "gpu.scope"},
    .codes = {Code::scatter_to_cqe_on},
    .run = check_scatter_to_cqe,
};

}  // namespace

extern const Library mlx5_library{
    .title = "libmlx5",
    .variables = "MLX5_SCATTER_TO_CQE",
    .checks = {&scatter_to_cqe},
};

}  // namespace gdr::checks
