// ib_uverbs, the module through which programs reach every RDMA device.
#include "checks/advice.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {
namespace {

void check_nic_uverbs(const Facts& facts, CheckResult& out) {
  if (!facts.node.stack.verbs_running.known()) out.skipped = "the loaded modules were not seen";
  if (!facts.node.stack.verbs_running.is(false)) return;
  out.nothing_left = true;
  out.add({.code = Code::uverbs_not_loaded,
           .status = Status::fail,
           .subjects = {"ib_uverbs"},
           .message = "ib_uverbs is not loaded, so no program can reach the RDMA devices.",
           .evidence = {module_evidence(facts.node, "ib_uverbs")},
           .fix = {.steps = load_module(facts.node, "ib_uverbs"), .short_command = "modprobe ib_uverbs"}});
}

}  // namespace

extern const Check nic_uverbs{
    .id = "nic.uverbs",
    .area = "nics",
    .title = "ib_uverbs is loaded",
    .needs = {"nic.scope"},
    .codes = {Code::uverbs_not_loaded},
    .run = check_nic_uverbs,
};

}  // namespace gdr::checks
