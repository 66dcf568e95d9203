#include "checks/closed_route.hpp"
#include "checks/routes/order.hpp"
#include "gdr/model/gpu_traits.hpp"

namespace gdr::checks {
namespace {

void word_proprietary(const Node& node, ClosedRoute& closed) {
  Finding& finding = closed.finding;
  finding.message = "The loaded NVIDIA module is the proprietary one, which cannot export dma-buf.";
  finding.evidence.push_back({node.driver.flavour.source(), "proprietary module " + node.driver.version});
  finding.fix.reboot = true;
  if (predates_turing(node, *closed.pairs[0]->gpu)) {
    finding.fix = {{"# The open module does not drive GPUs before Turing, so only peer memory can work here."}};
  } else if (node.driver.flavour_on_disk == Flavour::open) {
    finding.fix.steps = {"# The open module is already on disk.", "sudo reboot"};
  } else {
    finding.fix.steps = install(node, Scope::node, {"nvidia-open", "nvidia-open", "nvidia-open"});
  }
}

void check_dmabuf_export(const Facts& facts, CheckResult& out) {
  const Node& node = facts.node;
  for (const Gpu* gpu : facts.plan.gpus) {
    const auto& result = facts.trials.gpu(gpu->pci).dmabuf_export;
    if (result) out.summary = result->failed() ? "the GPU does not export: " + result->text() : "the GPU exports";
  }
  if (auto closed = closed_by(facts, Code::driver_proprietary, Blame::gpus)) {
    word_proprietary(node, *closed);
    out.summary = "not with the proprietary driver";
    out.add(closed->finding);
  }
  if (auto closed = closed_by(facts, Code::dmabuf_export_unsupported, Blame::gpus)) {
    const Gpu& gpu = *closed->pairs[0]->gpu;
    Finding& finding = closed->finding;
    finding.message = closed->pairs[0]->routes[Route::dmabuf].broke
                          ? "The GPU driver advertises dma-buf, and then fails to export one."
                      : is_vgpu(gpu) ? "The GPU driver exports no dma-buf from a vGPU before release 580."
                                     : "The GPU driver will not export a dma-buf.";
    finding.evidence.push_back(
        {"driver", say("{} on {}, {}", node.driver.version, gpu.name, node.platform.architecture)});
    finding.fix = {usual_fix(finding.code), true, dmabuf_way_round(*closed)};
    out.summary = "the GPU driver does not export";
    out.add(finding);
  }
}

}  // namespace

const Check dmabuf_export{
    .id = "dmabuf.export",
    .area = "dma-buf",
    .title = "The GPU driver exports dma-buf",
    .needs = {"gpu.support"},
    .codes = {Code::driver_proprietary, Code::dmabuf_export_unsupported},
    .run = check_dmabuf_export,
};

}  // namespace gdr::checks
