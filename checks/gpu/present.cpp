#include "base/phrases.hpp"
#include "checks/advice.hpp"
#include "checks/gpu/gpu_traits.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {
namespace {

Finding gpus_of_another_vendor(const Node& node) {
  Finding finding{.code = Code::gpu_vendor_unsupported,
                  .status = Status::unknown,
                  .subjects = node.foreign_gpus,
                  .message = "The GPUs here are not NVIDIA's, so only the NICs were judged.",
                  .evidence = {{node.bus_identified.source(),
                                counted(node.foreign_gpus.size(), "accelerator") + " of another vendor"}}};
  if (node.gpus.empty()) return finding;
  finding.message =
      "The GPUs here are AMD's. The NICs and the PCIe paths to them were judged: distance, ACS, the IOMMU "
      "and links. The GPU driver was not judged, and no GPU memory was moved.";
  finding.headline = "no transfer is tried on AMD GPUs";
  finding.fix.steps = {"# To test a transfer, run perftest built with ROCm: ib_write_bw --use_rocm=0."};
  return finding;
}

Finding fewer_gpus_than_expected(const Node& node, std::size_t expected) {
  const Strings present = collect(node.gpus, [](const Gpu& gpu) { return gpu.pci; });
  const std::string figures = say("{} of {}", present.size(), counted(expected, "GPU"));
  return {.code = Code::device_count_low,
          .status = Status::fail,
          .message = say("The PCI bus has only {}.", figures),
          .evidence = {{node.bus_identified.source(), join(present, " ")}},
          .fix = {.steps = {"# Drain the node and turn its power off and on; a reboot is often not enough.",
                            "# If the GPU stays away, reseat or replace it."},
                  .reboot = true,
                  .steps_mention_reboot = true},
          .headline = say("only {} on the bus", figures)};
}

// How many GPUs their board was made with, where that is more than are there. A virtual machine may have been given
// any part of a board, so only one GPU short of the whole counts there.
std::optional<std::size_t> full_board(const Node& node) {
  constexpr std::size_t small_board = 4;
  constexpr std::size_t large_board = 8;
  const auto on_board = static_cast<std::size_t>(
      std::ranges::count_if(node.gpus, [&](const Gpu& gpu) { return is_on_a_board(node, gpu); }));
  if (on_board == 0 || on_board >= large_board) return std::nullopt;
  if (node.platform.virtual_machine) return on_board == large_board - 1 ? std::optional(large_board) : std::nullopt;
  const bool has_nvswitches = node.nvswitches > 0 || (!node.nvswitch_ports.empty() && has_blackwell_board(node));
  if (has_nvswitches || on_board > small_board) return large_board;
  return on_board == small_board - 1 ? std::optional(small_board) : std::nullopt;
}

void check_gpu_present(const Facts& facts, CheckResult& out) {
  const Node& node = facts.node;
  out.nothing_left = node.gpus.empty();
  out.summary = tally(collect(node.gpus, [](const Gpu& gpu) { return gpu.name.empty() ? "GPU" : gpu.name; }));
  if (!node.bus_identified.is(true)) {
    Finding finding = not_seen("The identity of every PCI function", node.bus_identified);
    finding.secondary = !node.gpus.empty() && !facts.policy.gpus.empty();
    out.add(finding);
    return;
  }
  const bool has_nvidia = std::ranges::count(node.gpus, GpuVendor::nvidia, &Gpu::vendor) > 0;
  if (!has_nvidia && !node.foreign_gpus.empty()) {
    out.add(gpus_of_another_vendor(node));
  } else if (!has_nvidia) {
    out.add({.code = Code::no_gpu,
             .status = Status::fail,
             .message = "No GPU is on the PCI bus.",
             .evidence = {{node.bus_identified.source(), "no NVIDIA 3D or VGA controller"}}});
  }
  const auto expected = facts.policy.expect_gpus ? facts.policy.expect_gpus : full_board(node);
  if (!node.gpus.empty() && node.gpus.size() < expected) out.add(fewer_gpus_than_expected(node, *expected));
}

}  // namespace

extern const Check gpu_present{
    .id = "gpu.present",
    .area = "gpus",
    .title = "NVIDIA GPUs are on the bus",
    .codes = {Code::no_gpu, Code::gpu_vendor_unsupported, Code::device_count_low, Code::not_observed},
    .run = check_gpu_present,
};

}  // namespace gdr::checks
