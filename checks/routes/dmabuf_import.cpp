#include "checks/closed_route.hpp"
#include "checks/routes/order.hpp"
#include "gdr/model/library_names.hpp"

namespace gdr::checks {
namespace {

std::optional<ClosedRoute> refused(const Facts& facts, Code cause) {
  auto closed = closed_by(facts, cause, Blame::nics);
  if (!closed) return std::nullopt;
  for (const PairTrial* trial : facts.trials.of_nic(closed->pairs[0]->nic->name)) {
    if (!trial->import_probe || closed->pairs[0]->routes[Route::dmabuf].broke) continue;
    // This call speaks for the NIC's side; a failed export belongs to another finding.
    closed->finding.evidence = {call_evidence(*trial->import_probe)};
    closed->finding.confidence = Confidence::proven;
  }
  closed->finding.fix.alternative = dmabuf_way_round(*closed);
  return closed;
}

void word_kernel(const Node& node, Finding& finding) {
  const bool ofed = node.stack.ofed == true;
  const std::string stack = ofed ? say("OFED {}", node.stack.ofed_version) : say("Linux {}", node.platform.kernel);
  finding.message =
      say("The loaded ib_uverbs, from {}, cannot register a dma-buf (errno 93). The GPU driver and MLX5_SCATTER_TO_CQE "
          "play no part.",
          stack);
  if (node.stack.dmabuf_import.is(false))
    finding.evidence.push_back({node.stack.dmabuf_import.source(), say("no {}", dmabuf_symbol)});
  finding.fix.reboot = true;
  if (ofed) finding.fix.steps = {"# Upgrade OFED to 5.5 or later (now DOCA-OFED), whose ib_uverbs has dma-buf."};
  if (node.stack.ofed == false) finding.fix.steps = {"# Boot Linux 5.12 or later, whose ib_uverbs has dma-buf."};
}

void check_dmabuf_import(const Facts& facts, CheckResult& out) {
  const Node& node = facts.node;
  const std::string state = route_summary(facts, Route::dmabuf);
  if (!state.empty()) out.summary = "ibv_reg_dmabuf_mr " + state;
  if (auto closed = refused(facts, Code::dmabuf_library_too_old)) {
    Finding& finding = closed->finding;
    finding.scope = library_scope(node);
    finding.message = "libibverbs is older than rdma-core 34, and has no ibv_reg_dmabuf_mr.";
    finding.evidence.push_back({soname::verbs, node.library(soname::verbs).value_or("unknown file")});
    out.summary = "libibverbs is too old for it";
    out.add(finding);
  }
  if (auto closed = refused(facts, Code::dmabuf_kernel_unsupported)) {
    word_kernel(node, closed->finding);
    out.summary = "the loaded ib_uverbs lacks it";
    out.add(closed->finding);
  }
  if (auto closed = refused(facts, Code::dmabuf_nic_unsupported)) {
    Finding& finding = closed->finding;
    const Nic& nic = *closed->pairs[0]->nic;
    finding.message = "The NIC's provider library or kernel driver cannot import a dma-buf (errno 95).";
    finding.evidence.push_back({"driver of " + nic.name, node.function(nic.pci).driver.value_or("software, or none")});
    if (nic.family == NicFamily::mlx4)
      finding.fix.steps = {"# mlx4 never got dma-buf, so only peer memory can work with this NIC."};
    out.summary = "the NIC's driver lacks it";
    out.add(finding);
  }
}

}  // namespace

const Check dmabuf_import{
    .id = "dmabuf.import",
    .area = "dma-buf",
    .title = "The RDMA stack imports dma-buf",
    .needs = {"nic.support"},
    .codes = {Code::dmabuf_library_too_old, Code::dmabuf_kernel_unsupported, Code::dmabuf_nic_unsupported},
    .run = check_dmabuf_import,
};

}  // namespace gdr::checks
