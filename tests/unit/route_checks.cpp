#include <cerrno>

#include "base/sizes.hpp"
#include "checks/libraries/library_names.hpp"
#include "healthy.hpp"

namespace gdr {

TEST_CASE_METHOD(Healthy, "a route that is not set up is a note while the other works") {
  node.modules["nvidia_peermem"].running = false;
  refuse(Route::peermem, EFAULT);
  CHECK(answer() == "ready");
  CHECK(finding(Code::peermem_not_loaded).status == Status::info);
}

TEST_CASE_METHOD(Healthy, "without a route the cheapest fix is the cause, and the other is offered") {
  be_passive();
  node.modules["nvidia_peermem"].running = false;
  node.stack.dmabuf_import = false;
  CHECK(answer() == "not-ready peermem-not-loaded +dmabuf-kernel-unsupported");
  CHECK(contains(finding(Code::peermem_not_loaded).fix.alternative.at(0), "Fix dmabuf-kernel-unsupported"));
  CHECK(report().summary == "peermem-not-loaded: no route to GPU memory; run modprobe nvidia-peermem");
}

TEST_CASE_METHOD(Healthy, "a route with two obstacles costs as much as its dearer one") {
  be_passive();
  node.modules["nvidia_peermem"] = {.running = false, .file = Gap::absent};
  node.libraries[soname::verbs] = std::string("/usr/lib/libibverbs.so.1.8.28.0");
  CHECK(report().root_cause()->code == Code::dmabuf_library_too_old);
  node.stack.dmabuf_import = false;
  CHECK(report().root_cause()->code == Code::peermem_not_installed);
}

TEST_CASE_METHOD(Healthy, "without NVML, ENOMEM and EFAULT together suggest a full BAR1") {
  gpu_trial().state = {};
  refuse(Route::dmabuf, ENOMEM);
  refuse(Route::peermem, EFAULT);
  CHECK(answer() == "not-ready bar1-exhausted");
  CHECK(finding(Code::bar1_exhausted).confidence == Confidence::suspected);
}

TEST_CASE_METHOD(Healthy, "ENOMEM by dma-buf with BAR1 to spare is not BAR1, and never memlock") {
  node.process = Process{.memlock = 8 * MiB};
  refuse(Route::dmabuf, ENOMEM);
  CHECK(answer() == "not-ready registration-failed +memlock-low");
}

TEST_CASE_METHOD(Healthy, "ACS is blamed before the IOMMU") {
  fail_transfers();
  CHECK(answer() == "not-ready transfer-failed");
  node.pci.at(nic().pci).iommu_type = std::string("DMA-FQ");
  CHECK(answer() == "not-ready iommu-translating");
  bridge_above_nic().acs_control = 0x1d;
  CHECK(answer() == "not-ready acs-redirect +iommu-translating");
}

TEST_CASE_METHOD(Healthy, "a transfer that passed by one route caps ACS at a warning") {
  bridge_above_nic().acs_control = 0x1d;
  pair_trial().routes[Route::peermem] = {.outcome = Outcome::fails, .registered = true, .stalled = true};
  CHECK(answer() == "ready +acs-redirect +transfer-failed");
}

TEST_CASE_METHOD(Healthy, "a Data Direct host is not told to clear ACS") {
  node.platform.data_direct = true;
  bridge_above_nic().acs_control = 0x1d;
  CHECK(answer() == "ready");
  fail_transfers();
  CHECK(!contains(fix(Code::acs_redirect), "setpci"));
}

TEST_CASE_METHOD(Healthy, "in a container, the node's fix belongs on the host and ignores the image's packager") {
  be_passive();
  node.platform.container = true;
  node.driver.flavour = Flavour::proprietary;
  node.driver.flavour_on_disk.reset();
  CHECK(contains(fix(Code::driver_proprietary), "on the host"));
  CHECK(!contains(fix(Code::driver_proprietary), "apt-get"));
}

TEST_CASE_METHOD(Healthy, "bandwidth is judged against host memory") {
  pair_trial().bandwidth = {.to_gpu = 200000, .from_gpu = 100000, .host = 200000};
  CHECK(answer() == "ready");
  pair_trial().bandwidth->from_gpu = 99999;
  CHECK(answer() == "ready +bandwidth-low");
}

TEST_CASE_METHOD(Healthy, "registration alone is never ready") {
  for (Attempt& attempt : pair_trial().routes.values) {
    if (attempt.registered) attempt.outcome = Outcome::registers;
  }
  CHECK(answer() == "unknown not-observed");
}

TEST_CASE_METHOD(Healthy, "a proof that saw nothing is skipped, not passed") {
  const Strings proofs{"proof.control", "proof.data", "proof.registration", "proof.transfer", "proof.vmm"};
  for (const std::string& id : proofs) CHECK(check(id).status == Status::pass);
  pair_trial() = {};
  for (const std::string& id : proofs) CHECK(check(id).status != Status::pass);
}

TEST_CASE_METHOD(Healthy, "a request that cannot be posted fails the transfer, and is not blamed on the path") {
  bridge_above_nic().acs_control = 0x1d;
  const Attempt unposted{
      .outcome = Outcome::fails, .registered = true, .result = {"ibv_post_send", EINVAL, "", Domain::system}};
  pair_trial().routes[Route::dmabuf] = unposted;
  CHECK(answer() == "not-ready transfer-failed +acs-redirect");
  CHECK(contains(finding(Code::transfer_failed).message, "ibv_post_send"));
  CHECK(contains(finding(Code::transfer_failed).fix.alternative.back(), "NCCL_DMABUF_ENABLE=0"));
  pair_trial().routes[Route::peermem] = unposted;
  CHECK(answer() == "not-ready transfer-failed +acs-redirect");
}

TEST_CASE_METHOD(Healthy, "Data Direct that breaks fails the node, unless NCCL is told to leave it") {
  Attempt& attempt = pair_trial().routes[Route::data_direct];
  attempt = {.outcome = Outcome::works, .registered = true};
  CHECK(check("data-direct.route").line == "Data Direct works");
  attempt = {.outcome = Outcome::fails, .result = {"mlx5dv_reg_dmabuf_mr", 524, "", Domain::system}};
  CHECK(answer() == "not-ready data-direct-blocked");
  CHECK(contains(finding(Code::data_direct_blocked).fix.alternative.back(), "NCCL_IB_DATA_DIRECT=0"));
  set("NCCL_IB_DATA_DIRECT", "0");
  CHECK(answer() == "ready +data-direct-blocked");
  CHECK(!contains(fix(Code::data_direct_blocked), "NCCL_IB_DATA_DIRECT"));
  attempt = {.outcome = Outcome::fails, .registered = true, .wrong_bytes = 1};
  CHECK(answer() == "not-ready data-corrupt");
}

TEST_CASE_METHOD(Healthy, "Data Direct that the kernel does not know is no route, and no fault") {
  pair_trial().routes[Route::data_direct] = {.outcome = Outcome::fails,
                                             .result = {"mlx5dv_reg_dmabuf_mr", EPROTONOSUPPORT, "", Domain::system}};
  CHECK(answer() == "ready");
  CHECK(check("data-direct.route").status == Status::skip);
}

TEST_CASE_METHOD(Healthy, "wrong bytes in memory from cuMemCreate fail the node") {
  pair_trial().vmm[Route::dmabuf] = {.outcome = Outcome::fails, .registered = true, .wc_status = 4};
  CHECK(answer() == "ready +vmm-registration-failed");
  pair_trial().vmm[Route::dmabuf] = {.outcome = Outcome::fails, .registered = true, .wrong_bytes = 1};
  CHECK(answer() == "not-ready data-corrupt");
}

TEST_CASE_METHOD(Healthy, "another maker's NIC is never told to use nvidia-peermem or OFED") {
  nic().family = NicFamily::dmabuf_only;
  node.modules["nvidia_peermem"].running = false;
  node.stack.ofed_version = "5.4-3.7.5";
  refuse(Route::peermem, EFAULT);
  refuse(Route::dmabuf, EPROTONOSUPPORT);
  pair_trial().import_probe = pair_trial().routes[Route::dmabuf].result;
  CHECK(answer() == "not-ready dmabuf-kernel-unsupported +peermem-api-missing");
  for (const Finding& one : filter(report().findings, [](const Finding& any) { return any.status == Status::fail; })) {
    const std::string advice = join(one.fix.steps, " ") + join(one.fix.alternative, " ");
    CHECK(!contains(advice, "peermem"));
    CHECK(!contains(advice, "OFED"));
  }
}

TEST_CASE_METHOD(Healthy, "errno 93 on a current OFED is not answered with an upgrade") {
  node.stack.ofed_version = "24.10-1.1.4";
  refuse(Route::dmabuf, EPROTONOSUPPORT);
  CHECK(contains(fix(Code::dmabuf_kernel_unsupported), "stale initramfs"));
  CHECK(!contains(fix(Code::dmabuf_kernel_unsupported), "Upgrade"));
}

TEST_CASE_METHOD(Healthy, "host memory that cannot be pinned without a limit is the kernel's doing") {
  pair_trial() = {.host = {.outcome = Outcome::fails, .result = {"ibv_reg_mr", ENOMEM, "", Domain::system}}};
  CHECK(answer() == "unknown host-pin-failed");
  CHECK(contains(fix(Code::host_pin_failed), "/proc/meminfo"));
  policy.escalated = {Code::host_pin_failed};
  CHECK(answer() == "not-ready host-pin-failed");
  node.process = Process{.memlock = 64 * KiB};
  CHECK(answer() == "not-ready memlock-low");
}

TEST_CASE_METHOD(Healthy, "a rail that fails on host memory fails the node only if its twin passes") {
  Nic twin = nic();
  twin.name = "mlx5_1";
  twin.pci = "0000:1a:00.0";
  twin.card = twin.pci;
  node.pci[twin.pci] = node.function(nic().pci);
  node.pci[twin.pci].address = twin.pci;
  node.nics.push_back(twin);
  trials.verbs->devices += " mlx5_1";
  pair_trial() = {.host = {.outcome = Outcome::fails, .registered = true, .wc_status = 12}};
  CHECK(answer() == "unknown host-loopback-failed");
  trials.pairs[{twin.name, ""}].host = {.outcome = Outcome::works, .registered = true};
  CHECK(answer() == "not-ready host-loopback-failed");
  CHECK(finding(Code::host_loopback_failed).subjects.texts() == Strings{"mlx5_0"});
  CHECK(contains(fix(Code::host_loopback_failed), "Compare"));
  pair_trial().host = {.outcome = Outcome::fails, .registered = true, .stalled = true};
  CHECK(answer() == "unknown host-loopback-failed");
}

}  // namespace gdr
