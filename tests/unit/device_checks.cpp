#include <cerrno>

#include "base/sizes.hpp"
#include "checks/libraries/library_names.hpp"
#include "healthy.hpp"

namespace gdr {

TEST_CASE_METHOD(Healthy, "a healthy node is ready, and likely ready from files alone") {
  CHECK(answer() == "ready");
  be_passive();
  CHECK(answer() == "likely-ready");
}

TEST_CASE_METHOD(Healthy, "a GPU that reads as all ones has fallen off the bus") {
  be_passive();
  gpu().off_the_bus = true;
  CHECK(answer() == "not-ready gpu-error");
  CHECK(contains(lower(fix(Code::gpu_error)), "power"));
}

TEST_CASE_METHOD(Healthy, "a function with unreadable ids may be a GPU that nobody probed") {
  node.bus_identified = false;
  CHECK(answer() == "unknown not-observed");
}

TEST_CASE_METHOD(Healthy, "a GPU kept for a VM is bound to another driver") {
  be_passive();
  gpu().known_to_driver = false;
  node.pci.at(gpu().pci).driver = std::string("vfio-pci");
  CHECK(answer() == "not-ready driver-not-loaded");
  CHECK(contains(fix(Code::driver_not_loaded), "driverctl"));
}

TEST_CASE_METHOD(Healthy, "another build of the same driver version waits on disk") {
  node.modules["nvidia"].srcversion = "0123";
  CHECK(answer() == "ready +driver-disk-mismatch");
}

TEST_CASE_METHOD(Healthy, "a forward-compatibility libcuda differs by design") {
  be_passive();
  node.libraries[soname::cuda] = std::string("/usr/local/cuda/compat/libcuda.so.580.65.06");
  CHECK(answer() == "likely-ready");
  node.libraries[soname::cuda] = std::string("/usr/lib/libcuda.so.580.65.06");
  CHECK(answer() == "not-ready cuda-driver-mismatch");
  CHECK(contains(fix(Code::cuda_driver_mismatch), node.driver.version));
}

TEST_CASE_METHOD(Healthy, "the toolkit's stub shows in its path") {
  be_passive();
  node.libraries[soname::cuda] = std::string("/usr/local/cuda/lib64/stubs/libcuda.so");
  CHECK(answer() == "not-ready cuda-library-stub");
  CHECK(contains(fix(Code::cuda_library_stub), "stubs"));
}

TEST_CASE_METHOD(Healthy, "DGX Spark's GB10 is unsupported, and a GB100 is not") {
  be_passive();
  gpu().name = "GB100";
  CHECK(answer() == "likely-ready");
  gpu().name = "NVIDIA GB10";
  CHECK(answer() == "not-ready gpu-unsupported");
  CHECK(contains(fix(Code::gpu_unsupported), "GPU"));
}

TEST_CASE_METHOD(Healthy, "ib_uverbs is not loaded") {
  node.stack.verbs_running = false;
  CHECK(answer() == "not-ready uverbs-not-loaded");
  CHECK(contains(fix(Code::uverbs_not_loaded), "modprobe ib_uverbs"));
}

TEST_CASE_METHOD(Healthy, "a node that is open to a group is this user's trouble, not the node's") {
  nic().node = {"/dev/infiniband/uverbs0", FileStatus{.mode = 0660, .group = 42}, EACCES};
  policy.node_scope = true;
  CHECK(answer() == "unknown uverbs-node-denied");
  nic().node.status = FileStatus{.mode = 0600};
  CHECK(answer() == "not-ready uverbs-node-denied");
  CHECK(contains(fix(Code::uverbs_node_denied), "chmod 0666"));
}

TEST_CASE_METHOD(Healthy, "of independent faults, the node's comes before the process's") {
  set("CUDA_VISIBLE_DEVICES", "");
  nic().ports[0].state = std::string("DOWN");
  CHECK(answer() == "not-ready port-down +gpu-hidden");
  CHECK(contains(fix(Code::port_down), "cable"));
}

TEST_CASE_METHOD(Healthy, "a stale initramfs shows in srcversion") {
  node.modules["mlx5_ib"].srcversion = "0123";
  CHECK(answer() == "ready +rdma-stack-mixed");
  CHECK(contains(fix(Code::rdma_stack_mixed), "initramfs"));
}

TEST_CASE_METHOD(Healthy, "root's capability does not lift the limit for another user") {
  node.process = Process{.memlock = 8 * MiB, .may_lock_any = true};
  CHECK(answer() == "ready");
  node.account = Account{.uid = 1000};
  CHECK(answer() == "ready +memlock-low");
  CHECK(contains(fix(Code::memlock_low), "memlock unlimited"));
}

TEST_CASE_METHOD(Healthy, "for root, /dev/gdrdrv is closed if it is closed to all others") {
  node.gdrdrv.status = FileStatus{.mode = 0660, .group = 44};
  CHECK(answer() == "ready");
  node.gdrdrv.status = FileStatus{.mode = 0644};
  CHECK(answer() == "ready +gdrdrv-node-denied");
}

TEST_CASE_METHOD(Healthy, "GDRCopy 2.6 on CUDA 13.3 needs no module") {
  policy.required = {"gdrcopy"};
  node.modules["gdrdrv"].running = false;
  node.libraries["libgdrapi.so.2"] = std::string("/usr/lib/libgdrapi.so.2.6");
  CHECK(answer() == "not-ready gdrdrv-not-loaded");
  CHECK(contains(lower(fix(Code::gdrdrv_not_loaded)), "gdr"));
  gpu_trial().cuda.version = 13030;
  CHECK(answer() == "ready");
}

TEST_CASE_METHOD(Healthy, "only the exact string 0 turns scatter to CQE off") {
  set("MLX5_SCATTER_TO_CQE", "no");
  CHECK(finding(Code::scatter_to_cqe_on).status == Status::info);
  set("MLX5_SCATTER_TO_CQE", "0");
  CHECK(std::ranges::count(report().findings, Code::scatter_to_cqe_on, &Finding::code) == 0);
}

TEST_CASE_METHOD(Healthy, "a worker that is stuck fails the node") {
  trials.interruptions = {{.reason = Interruption::Reason::stuck, .gpu = gpu().pci, .call = "lock"}};
  CHECK(answer() == "not-ready probe-stuck");
  CHECK(contains(lower(fix(Code::probe_stuck)), "reboot"));
}

TEST_CASE("a check needs only earlier ones, and every code of a node has a check") {
  std::vector<std::string_view> earlier;
  // Only logs and jobs show these.
  std::vector<Code> reported{Code::gdrcopy_version_mismatch, Code::shm_too_small, Code::memory_not_rdma_capable};
  for (const Check& check : registry()) {
    for (const std::string_view need : check.needs) CHECK(has(earlier, need));
    earlier.push_back(check.id);
    append(reported, check.codes);
  }
  for (const CodeEntry& code : catalogue()) {
    INFO(code.name);
    CHECK(has(reported, code.code));
    CHECK(code.name.size() + 2 + code.title.size() <= 80);
  }
}

}  // namespace gdr
