#include "checks/advice.hpp"
#include "checks/routes/order.hpp"

namespace gdr::checks {
namespace {

void check_peermem_legacy(const Facts& facts, CheckResult& out) {
  if (!facts.node.module("nv_peer_mem").loaded()) return;
  const bool both = facts.node.module("nvidia_peermem").loaded();
  out.add({.code = Code::peermem_legacy,
           .status = Status::warn,
           .subjects = {"nv_peer_mem"},
           .message = both ? "The retired nv_peer_mem is loaded beside nvidia_peermem; only one of them should be."
                           : "The retired nv_peer_mem is in use; nvidia-peermem replaces it from driver 470 on.",
           .evidence = {module_evidence(facts.node, "nv_peer_mem")}});
}

}  // namespace

const Check peermem_legacy{
    .id = "peermem.legacy",
    .area = "peermem",
    .title = "nv_peer_mem is not in use",
    .needs = {"nic.support"},
    .codes = {Code::peermem_legacy},
    .run = check_peermem_legacy,
};

}  // namespace gdr::checks
