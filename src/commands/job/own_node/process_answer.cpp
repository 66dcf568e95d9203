#include "commands/job/own_node/own_node.hpp"

#include "base/phrases.hpp"

namespace gdr {
namespace {

using Memory = JobCall::Memory;

class ProcessJudge {
 public:
  ProcessJudge(const ObservedProcess& process, const Conduct& conduct, const checks::NodeView& view, bool has_ended)
      : process_(process), conduct_(conduct), view_(view), has_ended_(has_ended) {}

  ProcessAnswer by_calls() {
    // EFA and UCX make an address for their own port whether or not they have a peer.
    const auto has_peer = [](const JobCall* connection) { return connection->name != "ibv_create_ah"; };
    const bool keeps_to_itself = std::ranges::none_of(conduct_.connections, has_peer) && conduct_.faults.empty();
    if (keeps_to_itself && spans_hosts(process_.environment) == false) return conclude(JobAnswer::not_needed);
    if (!conduct_.shows_anything()) return without_connection();
    for (const JobCall* fault : conduct_.faults) append(answer_.findings, checks::causes_of_fault(view_, *fault));
    const Strings gpus = conduct_.gpus();
    for (const std::string& gpu : gpus.empty() ? Strings{""} : gpus) answer_.gpus.push_back(judge_gpu(gpu));
    answer_.uses_gdr = combined(collect(answer_.gpus, [](const GpuAnswer& gpu) { return gpu.uses_gdr; }));
    if (!process_.has_gpu()) answer_.gpus.clear();
    const std::vector<Finding> causes = answer_.findings;
    for (const Finding& warning : checks::warnings_on_paths(view_, conduct_)) {
      if (std::ranges::count(causes, warning.code, &Finding::code) == 0) answer_.findings.push_back(warning);
    }
    return answer_;
  }

  // The kernel does not show what kind of memory a region is, so this can show only that there is no GDR.
  ProcessAnswer from_outside() {
    const bool has_nic = !process_.open_nics.empty();
    const auto is_connected = [](const OpenNic& nic) { return nic.connections > 0; };
    const bool has_connection = std::ranges::any_of(process_.open_nics, is_connected);
    if (!has_connection && spans_hosts(process_.environment) == false) return conclude(JobAnswer::not_needed);
    if (!has_nic) return without_connection();
    if (!process_.has_gpu()) {
      answer_.findings.push_back(without_gpu());
      return conclude(JobAnswer::no);
    }
    // It may send by a library that is not known here, or by the other of two.
    const bool blames_settings = process_.libraries.size() == 1;
    answer_.findings = filter(obstacles(), [&](const Finding& obstacle) {
      return blames_settings || obstacle.code != Code::env_disables_gdr;
    });
    if (!answer_.findings.empty()) return conclude(JobAnswer::no);
    return conclude(
        leave_open("The process has an RDMA NIC open. From outside, nothing shows whether the memory that it "
                   "registers is a GPU's.",
                   "it has RDMA open, but only its calls or its log can show GDR"));
  }

 private:
  // The libraries that made its calls, else those that it has loaded.
  Strings libraries_in_use() const {
    Strings callers;
    for (const JobCall& call : process_.calls) {
      if (call.is_by_nccl()) add_once(callers, "nccl");
      if (call.library.starts_with("libuct")) add_once(callers, "ucx");
    }
    return callers.empty() ? process_.libraries : callers;
  }

  std::vector<Finding> obstacles() const { return checks::obstacles_to_gdr(view_, libraries_in_use()); }

  // For an answer that holds for the whole process. Its GPU is known where it can see only one.
  ProcessAnswer conclude(JobAnswer answer) {
    answer_.uses_gdr = answer;
    const auto& visible = view_.facts.plan.gpus;
    if (!process_.has_gpu() || visible.size() != 1) return answer_;
    GpuAnswer gpu{.pci = visible[0]->pci, .uses_gdr = answer};
    for (const OpenNic& nic : process_.open_nics) {
      if (nic.connections > 0) gpu.nics.push_back(nic.name);
    }
    answer_.gpus.push_back(gpu);
    return answer_;
  }

  // Adds the finding that says why the answer is `unknown`.
  JobAnswer leave_open(const std::string& message, const std::string& headline) {
    Strings steps{
        "# Run the job with NCCL_DEBUG=INFO or UCX_PROTO_INFO=y, and give its output to gdr-doctor job --log."};
    if (!process_.open_nics.empty()) steps.emplace_back("# Or start it as: gdr-doctor job -- COMMAND");
    answer_.findings.push_back(job_not_observed(message, headline, steps));
    return JobAnswer::unknown;
  }

  // A fault of the node matters only to a job that is known to need the network.
  ProcessAnswer without_connection() {
    const bool needs_network = spans_hosts(process_.environment) == true;
    const std::vector<Finding> found = process_.has_gpu() ? obstacles() : std::vector<Finding>();
    answer_.findings = filter(
        found, [&](const Finding& obstacle) { return needs_network || obstacle.code == Code::env_disables_gdr; });
    if (!answer_.findings.empty()) return conclude(JobAnswer::no);
    leave_open(say("The job {}. If it talks to other hosts, it does so over TCP or NVLink.",
                   has_ended_ ? "made no RDMA connection" : "has no RDMA connection so far"),
               "no RDMA connection, and the job may need none");
    for (Finding obstacle : found) {
      obstacle.status = Status::warn;
      answer_.findings.push_back(obstacle);
    }
    return conclude(JobAnswer::unknown);
  }

  Finding without_gpu() const {
    return {.code = Code::job_without_gdr,
            .status = Status::fail,
            .scope = Scope::process,
            .message = "The job uses RDMA, and has not loaded CUDA. So it sends host memory only.",
            .evidence = {{"the job's libraries", "no libcuda"}},
            .fix = {{"# Use a build of the program that has CUDA, and turn it on. For perftest that is --use_cuda=0."}},
            .headline = "the job uses RDMA without a GPU"};
  }

  Finding host_memory_only(const GpuAnswer& gpu) const {
    Finding finding{
        .code = Code::job_without_gdr,
        .status = Status::fail,
        .scope = Scope::process,
        .message =
            "The job connects over RDMA and registers only host memory. Nothing that was seen on this node "
            "stands in the way of GDR, so its library has chosen not to use it.",
        .fix = {{"# See whether the library was built with CUDA, and whether an option turns GDR off.",
                 "# Its own log may say: NCCL_DEBUG=INFO for NCCL, UCX_PROTO_INFO=y for UCX. This tests the node:",
                 "gdr-doctor"}}};
    finding.subjects = filter(Strings{gpu.pci}, std::not_fn(&std::string::empty));
    finding.evidence = {{"registrations on " + some_of(gpu.nics), "none of GPU memory"}};
    return finding;
  }

  JobAnswer judge_host_memory(GpuAnswer& gpu) {
    const auto is_unknown = [](const JobCall* call) { return call->memory == Memory::unknown; };
    if (process_.has_rocm || (process_.has_cuda && std::ranges::any_of(conduct_.other_registrations, is_unknown))) {
      return leave_open("The job registered memory that may be a GPU's, and that CUDA does not know.",
                        "the job's memory could not be identified");
    }
    add_once(gpu.routes, "host-memory");
    std::vector<Finding> causes = process_.has_gpu() ? obstacles() : std::vector{without_gpu()};
    if (causes.empty()) causes = {host_memory_only(gpu)};
    append(answer_.findings, causes);
    return JobAnswer::no;
  }

  // NCCL decides for each NIC. Other libraries keep further NICs for their own small messages.
  Strings nics_without_gdr() const {
    Strings nics;
    for (const JobCall* connection : conduct_.connections) {
      const auto offers = [&](const JobCall& call) {
        return call.registers_gpu_memory() && call.nic == connection->nic;
      };
      const bool is_of_nccl = connection->is_by_nccl() && !connection->nic.empty();
      if (is_of_nccl && std::ranges::none_of(process_.calls, offers)) add_once(nics, connection->nic);
    }
    return nics;
  }

  JobAnswer judge_registered(GpuAnswer& gpu) {
    if (conduct_.connections.empty()) {
      return leave_open("The job has registered GPU memory, and has connected to no peer.",
                        "GPU memory is registered, but no peer is connected");
    }
    const Strings staged = conduct_.gpus().size() == 1 ? nics_without_gdr() : Strings();
    if (staged.empty()) return JobAnswer::yes;
    answer_.findings.push_back(host_memory_only({.pci = gpu.pci, .nics = staged}));
    answer_.findings.back().message =
        "The job registers GPU memory with some of its NICs, and only host memory with others. NCCL does that where a "
        "NIC is too far from the GPU.";
    append(gpu.nics, staged);
    add_once(gpu.routes, "host-memory");
    return JobAnswer::partly;
  }

  GpuAnswer judge_gpu(const std::string& pci) {
    GpuAnswer gpu{.pci = pci, .nics = conduct_.nics_of(pci)};
    for (const JobCall* call : conduct_.gpu_registrations) {
      if (call->gpu == pci) add_once(gpu.routes, name_of(call->route));
    }
    const auto hits_gpu = [&](const JobCall* fault) { return !fault->registers_gpu_memory() || fault->gpu == pci; };
    const bool registered = !gpu.routes.empty();
    if (std::ranges::any_of(conduct_.faults, hits_gpu)) {
      gpu.uses_gdr = registered && !conduct_.connections.empty() ? JobAnswer::partly : JobAnswer::no;
    } else {
      gpu.uses_gdr = registered ? judge_registered(gpu) : judge_host_memory(gpu);
    }
    return gpu;
  }

  const ObservedProcess& process_;
  const Conduct& conduct_;
  const checks::NodeView& view_;
  bool has_ended_;
  ProcessAnswer answer_;
};

}  // namespace

ProcessAnswer answer_for_process(const ObservedProcess& process, const Conduct& conduct, const checks::NodeView& view,
                                 ObservedJob::Vantage vantage) {
  ProcessJudge judge(process, conduct, view, vantage == ObservedJob::Vantage::watched_to_the_end);
  return vantage == ObservedJob::Vantage::from_outside ? judge.from_outside() : judge.by_calls();
}

}  // namespace gdr
