#include "sources/live/proof/proof_worker.hpp"

#include <latch>

#include "checks/gpu/gpu_traits.hpp"
#include "os/drivers/verbs.hpp"
#include "sources/live/proof/gpu_half.hpp"
#include "sources/live/proof/pair_proof.hpp"

namespace gdr {
namespace {

// Each NIC pins under 256 KiB. Where the memlock limit is low, fewer are open at once, so that it stops none.
std::size_t nics_at_once(const Node& node) {
  constexpr std::int64_t most = 8;
  static_assert(most * PairProof::proof_size <= GpuMemory::size);
  const std::int64_t affordable = node.memlock_limit().value_or(GiB) / MiB;
  return static_cast<std::size_t>(std::clamp<std::int64_t>(affordable, 1, most));
}

// A verbs call can wait tens of milliseconds for the NIC's firmware, so NICs are proven in groups, each in a thread of
// its own and on its own part of the GPU's memory.
class ProofWorker {
 public:
  ProofWorker(Channel& channel, const ProofSetup& setup)
      : channel_(channel), setup_(setup), pci_(setup.gpu ? setup.gpu->pci : ""), patience_{setup.longest_wait} {}

  void run() {
    if (setup_.gpu) gpu_.emplace(channel_, *setup_.gpu, setup_.instance);
    channel_.announce("the wait for NVML and libibverbs");
    const Assignment assignment = Assignment::parse(channel_.await());
    if (!assignment.use_gpu) gpu_.reset();
    if (!assignment.default_nics.empty() || !assignment.other_nics.empty()) load_verbs();
    prove_in_groups(assignment.default_nics, setup_.time_transfers);
    prove_in_groups(assignment.other_nics, /*timed=*/false);
    channel_.tell("moved");
    if (!gpu_) return;
    // Without any NIC, the GPU's half is still tried.
    gpu_->allocate();
    gpu_->allocate_vmm();
  }

 private:
  struct Lane {
    const Nic* nic = nullptr;
    std::size_t offset = 0;  // into the GPU's memory
    std::unique_ptr<PairProof> proof;

    Buffer part_of(Memory& memory) const { return {.memory = memory, .offset = offset, .size = PairProof::proof_size}; }
  };
  using Group = std::vector<Lane>;

  void load_verbs() {
    try {
      verbs_.emplace(channel_);
    } catch (const CallFailed& failure) {
      verbs_failure_ = failure.result;
    }
  }

  std::vector<Group> groups_of(const Strings& names) const {
    std::vector<Group> groups;
    for (const std::string& name : names) {
      const auto nic = std::ranges::find(setup_.node.nics, name, &Nic::name);
      if (nic == setup_.node.nics.end()) continue;
      if (groups.empty() || groups.back().size() == nics_at_once(setup_.node)) groups.emplace_back();
      Group& group = groups.back();
      group.push_back({.nic = &*nic, .offset = group.size() * PairProof::proof_size});
    }
    return groups;
  }

  static std::vector<Task> tasks_for(Group& group, const std::function<void(Lane&)>& work) {
    std::vector<Task> tasks;
    for (Lane& lane : group) tasks.emplace_back([&lane, work] { work(lane); });
    return tasks;
  }

  // The controls run while the context is being made. Memory from cuMemCreate comes after every NIC's main proof, so
  // that a hang or a crash with it loses none of those.
  void prove(Group& group) {
    std::latch allocated(1);
    std::vector<Task> tasks = tasks_for(group, [&](Lane& lane) {
      open_and_control(lane);
      channel_.announce_idle();
      allocated.wait();
      prove_plain_memory(lane);
    });
    tasks.insert(tasks.begin(), [&] {
      if (gpu_) gpu_->allocate();
      allocated.count_down();
    });
    channel_.side_by_side(tasks);
    if (!gpu_) return;
    gpu_->allocate_vmm();
    channel_.side_by_side(tasks_for(group, [&](Lane& lane) {
      if (lane.proof) gpu_->with_vmm_memory([&](Memory& memory) { lane.proof->prove_vmm(lane.part_of(memory)); });
    }));
  }

  void open_and_control(Lane& lane) {
    try {
      DriverLibrary::require(verbs_failure_);
      lane.proof = std::make_unique<PairProof>(channel_, pci_, *lane.nic, verbs_->open(*lane.nic), patience_);
      lane.proof->run_control();
    } catch (const CallFailed& failure) {
      channel_.record({.step = Step::host, .gpu = pci_, .nic = lane.nic->name},
                      Attempt{.outcome = Outcome::fails, .result = failure.result});
    }
  }

  void prove_plain_memory(Lane& lane) {
    if (!gpu_ || !lane.proof) return;
    gpu_->with_memory([&](Memory& memory) {
      const PciFunction* side_device = data_direct_function(setup_.node, *setup_.gpu);
      if (side_device && lane.nic->family == NicFamily::mlx5 && gpu_->may_export_with_pcie_mapping()) {
        lane.proof->look_for_side_device(*side_device);
      }
      lane.proof->prove(lane.part_of(memory));
    });
  }

  // One after the other, since they share the GPU's link.
  void time_transfers(Group& group) {
    for (Lane& lane : group) {
      if (gpu_ && lane.proof) gpu_->with_memory([&](Memory& memory) { lane.proof->time_transfers(memory); });
    }
  }

  void prove_in_groups(const Strings& names, bool timed) {
    for (Group& group : groups_of(names)) {
      prove(group);
      if (timed) time_transfers(group);
      channel_.side_by_side(tasks_for(group, [](Lane& lane) { lane.proof.reset(); }));
    }
  }

  Channel& channel_;
  const ProofSetup& setup_;
  std::string pci_;
  Patience patience_;
  std::optional<GpuHalf> gpu_;
  std::optional<Verbs> verbs_;
  CallResult verbs_failure_;
};

}  // namespace

// No NIC's name holds a slash, since each names a folder.
std::string Assignment::line() const {
  return say("{:d}/{}/{}", use_gpu, join(default_nics, " "), join(other_nics, " "));
}

Assignment Assignment::parse(std::string_view line) {
  const auto [use_gpu, nics] = cut(line, '/');
  const auto [default_nics, other_nics] = cut(nics, '/');
  return {.use_gpu = use_gpu == "1", .default_nics = words(default_nics), .other_nics = words(other_nics)};
}

void run_proof(Channel& channel, const ProofSetup& setup) { ProofWorker(channel, setup).run(); }

}  // namespace gdr
