#include "system/proof/proof_worker.hpp"

#include <list>

#include "system/proof/pair_proof.hpp"

namespace gdr {
namespace {

// CUDA's half. Its first failure is recorded, and ends it.
class GpuHalf {
 public:
  GpuHalf(Channel& channel, const Gpu* gpu, const std::string& instance)
      : channel_(channel), pci_(gpu ? gpu->pci : "") {
    if (!gpu) return;
    guard([&] {
      device_.emplace(channel, *gpu, instance);
      trial_ = {.started = true,
                .version = device_->version(),
                .rdma_supported = device_->attribute(cu::attribute_rdma_supported),
                .dmabuf_supported = device_->attribute(cu::attribute_dmabuf_supported)};
    });
  }

  void allocate() {
    if (!device_) return;
    guard([&] { context_ = device_->make_context(), trial_.context = true; });
    guard([&] { memory_.emplace(*device_, GpuMemory::Allocator::plain), trial_.allocated = true; });
    if (memory_) record("export", memory_->export_result());
  }

  void with_memory(const std::function<void(GpuMemory&)>& use) {
    if (memory_) guard([&] { use(*memory_); });
  }

  void with_vmm_memory(const std::function<void(GpuMemory&)>& use) {
    if (!memory_ || trial_.failure.failed()) return;
    try {
      GpuMemory memory(*device_, GpuMemory::Allocator::vmm);
      record("vmm", CallResult{.call = "cuMemCreate"});
      record("vmm-export", memory.export_result());
      use(memory);
    } catch (const CallFailed& failure) {
      record("vmm", failure.result);
    }
  }

  const std::string& pci() const { return pci_; }

 private:
  void guard(const std::function<void()>& step) {
    if (trial_.failure.failed()) return;
    try {
      step();
    } catch (const CallFailed& failure) {
      trial_.failure = failure.result;
    }
    record("cuda", trial_);
  }

  template <class Record>
  void record(std::string_view step, const Record& result) {
    channel_.record(trial_key::gpu(pci_, step), result);
  }

  Channel& channel_;
  std::string pci_;
  CudaTrial trial_;
  std::optional<CudaDevice> device_;
  Release context_;
  std::optional<GpuMemory> memory_;
};

}  // namespace

void run_proof(Channel& channel, const Node& node, const Gpu* gpu, const std::string& instance, Seconds longest_wait) {
  GpuHalf half(channel, gpu, instance);
  channel.announce("the wait for NVML and libibverbs");
  const Assignment assignment = Assignment::parse(channel.await());
  if (assignment.use_gpu) half.allocate();

  std::optional<Verbs> verbs;
  Patience patience{longest_wait};
  std::list<PairProof> proofs;
  for (const std::string& name : assignment.nics) {
    const auto nic = std::ranges::find(node.nics, name, &Nic::name);
    if (nic == node.nics.end()) continue;
    try {
      if (!verbs) verbs.emplace(channel);
    } catch (const CallFailed& failure) {
      channel.record(trial_key::pair(half.pci(), name, "host"),
                     Attempt{.outcome = Outcome::fails, .result = failure.result});
      continue;
    }
    PairProof& proof = proofs.emplace_back(channel, *verbs, half.pci(), *nic, patience);
    half.with_memory([&](GpuMemory& memory) { proof.prove(memory); });
  }
  // The extras come after every proof, so that a hang in them loses none.
  half.with_vmm_memory([&](GpuMemory& memory) {
    for (PairProof& proof : proofs) proof.register_vmm(memory);
  });
  for (PairProof& proof : proofs) {
    if (has(assignment.timed_nics, proof.nic().name))
      half.with_memory([&](GpuMemory& memory) { proof.time_transfers(memory); });
  }
}

}  // namespace gdr
