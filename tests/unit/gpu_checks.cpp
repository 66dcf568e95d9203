#include "healthy.hpp"

namespace gdr {

TEST_CASE_METHOD(Healthy, "a fatal error counts although the bytes had already moved") {
  gpu_trial().fatal_error = CallResult{"cuMemCreate", cuda_result::ecc_uncorrectable, "", Domain::cuda};
  gpu_trial().vmm_allocation = gpu_trial().fatal_error;
  CHECK(answer() == "not-ready gpu-error");
  CHECK(contains(fix(Code::gpu_error), "power off"));
  CHECK(report().summary == "gpu-error: a GPU reports a fatal error (GPU0 0000:18:00.0)");
}

TEST_CASE_METHOD(Healthy, "an error of MPS is no fault of the node") {
  pair_trial().routes = {};
  for (int code = cuda_result::first_of_mps; code <= cuda_result::last_of_mps; ++code) {
    gpu_trial().cuda = {.failure = {"cuInit", code, "", Domain::cuda}};
    CHECK(answer() == "unknown gpu-busy");
    CHECK(contains(fix(Code::gpu_busy), "MPS"));
  }
}

TEST_CASE_METHOD(Healthy, "used memory shows a job that NVML does not list") {
  pair_trial().routes = {};
  gpu_trial().cuda = {.started = true};
  gpu_trial().state.memory_used = 2 * GiB;
  CHECK(answer() == "unknown gpu-busy");
  CHECK(contains(finding(Code::gpu_busy).evidence.at(0).value, "2 GiB"));
  CHECK(is_held_back(finding(Code::gpu_busy).fix.steps.back()));
}

TEST_CASE_METHOD(Healthy, "a GPU is idle only if NVML says so") {
  CHECK(check("gpu.idle").status == Status::pass);
  gpu_trial().state = {};
  CHECK(check("gpu.idle").status == Status::skip);
  CHECK(answer() == "ready");
  gpu_trial().state.processes = 1;
  policy.allow_busy = true;
  CHECK(check("gpu.idle").status == Status::skip);
}

TEST_CASE_METHOD(Healthy, "error 802 has a fix for each kind of machine") {
  pair_trial().routes = {};
  constexpr int system_not_ready = 802;
  gpu_trial().cuda = {.failure = {"cuInit", system_not_ready, "", Domain::cuda}};
  const auto advice = [&] { return fix(Code::fabric_manager_not_ready); };
  CHECK(contains(advice(), "systemctl start nvidia-fabricmanager"));
  node.platform.driver_container = true;
  CHECK(contains(advice(), "kubectl logs"));
  node.platform.confidential = true;
  CHECK(contains(advice(), held_back("sudo nvidia-smi conf-compute -srs 1")));
  gpu().name = "NVIDIA GB200";
  CHECK(contains(advice(), "switch trays"));
  CHECK(!contains(advice(), "systemctl"));
}

TEST_CASE_METHOD(Healthy, "the open driver is installed in each distribution's way, at the loaded branch") {
  be_passive();
  node.driver.flavour = Flavour::proprietary;
  node.driver.flavour_on_disk = Flavour::proprietary;
  const auto command = [&] { return finding(Code::driver_proprietary).fix.steps.back(); };
  node.platform.packager = Packager::apt;
  CHECK(command().starts_with(held_back("sudo apt-get install nvidia-open-570 ")));
  node.platform.packager = Packager::dnf;
  CHECK(command() == held_back("sudo dnf install --allowerasing nvidia-open-570"));
  node.platform.has_module_streams = true;
  CHECK(command() == held_back("sudo dnf module switch-to nvidia-driver:570-open --allowerasing"));
  node.platform.driver_container = true;
  CHECK(contains(fix(Code::driver_proprietary), "driver.kernelModuleType=open"));
  CHECK(!contains(fix(Code::driver_proprietary), "dnf"));
}

TEST_CASE_METHOD(Healthy, "DKMS rebuilds the source that the driver came from, and only after a trial build") {
  be_passive();
  ModuleFile stub = *node.module("nvidia_peermem").file;
  stub.imports_peer_api = false;
  node.modules["nvidia_peermem"] = {.running = false, .file = stub};
  const auto command = [&] { return finding(Code::peermem_needs_rebuild).fix.steps.at(1); };
  CHECK(is_held_back(command()));
  node.driver.dkms_sources = {"nvidia-fs/2.24.3", "nvidia/535.183.06", "nvidia-open/570.124.06"};
  CHECK(command().starts_with("sudo dkms build nvidia-open/570.124.06"));
  CHECK(command().find("--dkmstree") < command().find("--force"));
}

TEST_CASE_METHOD(Healthy, "a later kernel needs the driver, and the module of the only route") {
  node.platform.next_kernel = "6.14.0-37-generic";
  CHECK(answer() == "ready");
  node.modules["nvidia_peermem"].next_file = Gap::absent;
  CHECK(answer() == "ready");
  node.driver.flavour_on_disk = Flavour::proprietary;
  CHECK(answer() == "ready +driver-disk-mismatch +reboot-breaks-gdr");
  node.driver.flavour_on_disk = Flavour::open;
  node.modules["nvidia"].next_file = Gap::absent;
  CHECK(answer() == "ready +reboot-breaks-gdr");
  CHECK(contains(fix(Code::reboot_breaks_gdr), "dkms autoinstall -k 6.14.0-37-generic"));
  node.modules["nvidia"].file = Gap::absent;  // as with a driver container
  CHECK(answer() == "ready");
}

}  // namespace gdr
