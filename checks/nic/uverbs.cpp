#include "advice.hpp"

namespace gdr::checks {

void nic_uverbs(const Facts& facts, CheckResult& out) {
  if (!facts.node.stack.verbs_running.is(false)) return;
  out.nothing_left = true;
  out.add({.code = Code::uverbs_not_loaded,
           .status = Status::fail,
           .subjects = {"ib_uverbs"},
           .message = "ib_uverbs is not loaded, so no program can reach the RDMA devices.",
           .evidence = {module_evidence(facts.node, "ib_uverbs")},
           .fix = {load_module(facts.node, "ib_uverbs")}});
}

}  // namespace gdr::checks
