#include "checks/advice.hpp"
#include "checks/gpu/order.hpp"
#include "gdr/base/phrases.hpp"

namespace gdr::checks {
namespace {

void check_gpu_present(const Facts& facts, CheckResult& out) {
  const Node& node = facts.node;
  out.nothing_left = node.gpus.empty();
  out.summary = tally(collect(node.gpus, [](const Gpu& gpu) { return gpu.name.empty() ? "NVIDIA GPU" : gpu.name; }));
  if (!node.bus_identified.is(true)) {
    Finding finding = not_seen("The identity of every PCI function", node.bus_identified);
    finding.secondary = !node.gpus.empty() && !facts.policy.gpus.empty();
    out.add(finding);
  } else if (node.gpus.empty() && !node.foreign_gpus.empty()) {
    out.add({.code = Code::gpu_vendor_unsupported,
             .status = Status::unknown,
             .subjects = node.foreign_gpus,
             .message = "The GPUs here are not NVIDIA's, and only those can be judged.",
             .evidence = {{node.bus_identified.source(),
                           counted(node.foreign_gpus.size(), "accelerator") + " of another vendor"}}});
  } else if (node.gpus.empty()) {
    out.add({.code = Code::no_gpu,
             .status = Status::fail,
             .message = "No GPU is on the PCI bus.",
             .evidence = {{node.bus_identified.source(), "no NVIDIA 3D or VGA controller"}}});
  } else if (node.gpus.size() < facts.policy.expect_gpus) {
    const Strings present = collect(node.gpus, [](const Gpu& gpu) { return gpu.pci; });
    out.add({.code = Code::device_count_low,
             .status = Status::fail,
             .message =
                 say("The bus has {}, and {} are expected.", counted(present.size(), "GPU"), *facts.policy.expect_gpus),
             .evidence = {{node.bus_identified.source(), join(present, " ")}},
             .fix = {{"sudo dmesg | grep -iE 'xid|fallen off|pcieport'",
                      "# A GPU that has left the bus needs a power cycle; if it stays away, reseat or replace it."},
                     true}});
  }
}

}  // namespace

const Check gpu_present{
    .id = "gpu.present",
    .area = "gpus",
    .title = "NVIDIA GPUs are on the bus",
    .codes = {Code::no_gpu, Code::gpu_vendor_unsupported, Code::device_count_low, Code::not_observed},
    .run = check_gpu_present,
};

}  // namespace gdr::checks
