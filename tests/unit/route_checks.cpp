#include <cerrno>

#include "gdr/base/sizes.hpp"
#include "gdr/model/library_names.hpp"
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
  CHECK(contains(finding(Code::peermem_not_loaded).fix.alternative.at(0), "OFED"));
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

TEST_CASE_METHOD(Healthy, "bandwidth is judged against host memory, not against a rate") {
  pair_trial().bandwidth = {.to_gpu = 2000, .from_gpu = 1000, .host = 2000};
  CHECK(answer() == "ready");
  pair_trial().bandwidth->from_gpu = 999;
  CHECK(answer() == "ready +bandwidth-low");
}

TEST_CASE_METHOD(Healthy, "registration alone is never ready") {
  for (const Route route : both_routes) pair_trial().routes[route] = {Outcome::registers, true};
  CHECK(answer() == "unknown not-observed");
}

TEST_CASE_METHOD(Healthy, "a proof that saw nothing is skipped, not passed") {
  const auto status = [&](std::string_view id) {
    return filter(report().checks, [&](const CheckReport& line) { return line.check->id == id; }).at(0).status;
  };
  const Strings proofs{"proof.control", "proof.data", "proof.registration", "proof.transfer", "proof.vmm"};
  for (const std::string& id : proofs) CHECK(status(id) == Status::pass);
  pair_trial() = {};
  for (const std::string& id : proofs) CHECK(status(id) != Status::pass);
}

}  // namespace gdr
