// What a job's calls mean where only a real library or a large node would make them.
#include "commands/job/own_node/own_node.hpp"
#include "healthy.hpp"

using namespace gdr;

namespace {

using Purpose = JobCall::Purpose;

struct WatchedJob : Healthy {
  ObservedJob job;

  ObservedProcess& add_process(std::vector<JobCall> calls) {
    const int pid = static_cast<int>(job.processes.size()) + 1;
    return job.processes.emplace_back(ObservedProcess{.pid = pid, .has_cuda = true, .calls = std::move(calls)});
  }
  JobCall connection(const std::string& library, const std::string& name = "ibv_modify_qp") {
    return {.name = name, .library = library, .purpose = Purpose::connect, .gpu = gpu().pci, .nic = nic().name};
  }
  JobCall registration(const std::string& library, int error = 0) {
    return {.name = "ibv_reg_dmabuf_mr",
            .library = library,
            .purpose = Purpose::register_memory,
            .memory = JobCall::Memory::gpu,
            .route = Route::dmabuf,
            .gpu = gpu().pci,
            .nic = nic().name,
            .error = error};
  }
  std::string job_answer() const {
    const JobReport report = judge_job(judge_on_node(job, node, "node01"));
    const Finding* root = report.ruling.root_cause();
    return say("{}{}{}", name_of(report.uses_gdr), root ? " " : "", root ? name_of(root->code) : "");
  }
};

constexpr const char* by_nccl = "libnccl.so.2";

}  // namespace

TEST_CASE_METHOD(WatchedJob, "job: a rank that connects only for MPI leaves the answer to NCCL") {
  add_process({connection(by_nccl), registration(by_nccl)});
  ObservedProcess& rank = add_process({connection("libuct_ib.so.0")});
  CHECK(job_answer() == "partly job-without-gdr");
  rank.libraries = {"nccl", "ucx"};
  CHECK(job_answer() == "yes");
}

TEST_CASE_METHOD(WatchedJob, "job: an address for its own port is no peer in a job of one host") {
  add_process({connection("libfabric.so.1", "ibv_create_ah")}).environment = {{"WORLD_SIZE=8", "LOCAL_WORLD_SIZE=8"}};
  CHECK(job_answer() == "not-needed");
  job.processes[0].calls.push_back(connection(by_nccl));
  CHECK(job_answer() == "no job-without-gdr");
}

TEST_CASE_METHOD(WatchedJob, "job: a refusal beside registrations that passed") {
  add_process({connection(by_nccl), registration(by_nccl), registration(by_nccl, EFAULT)});
  CHECK(job_answer() == "partly registration-failed");
}

TEST_CASE_METHOD(WatchedJob, "job: NCCL gives a second NIC only host memory") {
  JobCall second = connection(by_nccl);
  second.nic = "mlx5_9";
  add_process({connection(by_nccl), registration(by_nccl), second});
  CHECK(job_answer() == "partly job-without-gdr");
}

TEST_CASE_METHOD(WatchedJob, "job: a peer that does not answer, unless it did at the next try") {
  JobCall failed = connection(by_nccl);
  failed.error = ETIMEDOUT;
  add_process({failed});
  CHECK(job_answer() == "no peer-unreachable");
  append(job.processes[0].calls, {connection(by_nccl), registration(by_nccl)});
  CHECK(job_answer() == "yes");
}

TEST_CASE_METHOD(WatchedJob, "job: a process that was not followed keeps the answer from yes") {
  add_process({connection(by_nccl), registration(by_nccl)});
  job.processes.push_back({.pid = 9, .why_unwatched = "it is linked statically"});
  CHECK(job_answer() == "unknown not-observed");
}
