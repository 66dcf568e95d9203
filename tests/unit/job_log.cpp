#include "catch.hpp"
#include "commands/fleet/fleet.hpp"
#include "commands/job/log/log.hpp"

namespace gdr {
namespace {

JobReport job_of(const std::string& log) {
  LogScanner scanner;
  scanner.feed(log);
  return judge_job(job_in_log(scanner.finish()));
}

std::string answer_to(const std::string& log) { return std::string(name_of(job_of(log).uses_gdr)); }
std::string summary_for(const std::string& log) { return job_of(log).ruling.summary; }

// Each GPU has a process of its own.
std::string nccl_says(std::string_view host, int gpu, std::string_view text) {
  return say("{}:{}:7 [{}] NCCL INFO {}\n", host, 100 + gpu, gpu, text);
}
std::string receives(std::string_view host, int gpu, std::string_view way) {
  return nccl_says(host, gpu, say("Channel 00/0 : 9[7] -> {0}[{0}] [receive] via NET/{1}", gpu, way));
}
std::string sends(std::string_view host, int gpu, std::string_view way) {
  return nccl_says(host, gpu, say("Channel 00/0 : {0}[{0}] -> 9[7] [send] via NET/{1}", gpu, way));
}
std::string both_ways(std::string_view host, int gpu, std::string_view way) {
  return receives(host, gpu, way) + sends(host, gpu, way);
}
std::string joins(std::string_view host, int gpu, int ranks) {
  return nccl_says(host, gpu,
                   say("comm 0x1 rank {0} nranks {1} cudaDev {0} busId {2}000 - Init COMPLETE", gpu, ranks, 10 + gpu));
}
std::string spans(std::string_view host, int ranks, int nodes) {
  return nccl_says(host, 0, say("comm 0x1 rank 0 nRanks {} nNodes {} localRanks 1 localRank 0 MNNVL 0", ranks, nodes));
}

std::string ucx_table(std::string_view peer, std::string_view operation, std::string_view last_row) {
  return say(
      "[1.5] [n1:42 :0]   | app {} cfg#2 | {} |\n"
      "[1.5] [n1:42 :0]   |     0..64 | eager copy-in copy-out | rc_mlx5/mlx5_0:1 |\n"
      "[1.5] [n1:42 :0]   |   65..inf | {} |\n",
      peer, operation, last_row);
}
constexpr const char* from_gpu = "tagged message by ucp_tag_send* from cuda/GPU1";

FleetSummary fleet_of(Fleet& fleet, const Strings& logs) {
  for (const std::string& log : logs) {
    JobReport report = job_of(log);
    report.time = "2026-12-25T12:00:00Z";
    fleet.read("input", [&](const auto& take) { take("12: " + job_json(report, {})); });
  }
  return fleet.summarise({}, std::nullopt);
}

}  // namespace

TEST_CASE("job log: one GPU of sixteen goes through host memory") {
  std::string log;
  for (const char* host : {"gpu001", "gpu002"}) {
    for (int gpu = 0; gpu < 8; ++gpu) {
      log += nccl_says(host, gpu, "NET/IB : Using [0]mlx5_0:1/IB [1]mlx5_4:1/IB [RO]; OOB eno1:192.0.2.1<0>");
      log += both_ways(host, gpu, gpu == 1 && log.find("gpu002") == log.npos ? "IB/1" : "IB/1/GDRDMA");
    }
  }
  const JobReport report = job_of(log);
  CHECK(report.ruling.summary == "topology-far: GDR on 15 of 16 GPUs; not gpu001 GPU 1");
  CHECK(report.exit_status() == 1);
  CHECK(collect(report.seen.hosts, [](const JobHost& host) { return host.uses_gdr; }) ==
        std::vector{JobAnswer::partly, JobAnswer::yes});
  CHECK(contains(job_text(report, {}), "gpu001  1    mlx5_4  -     host-memory  no\n"));
}

TEST_CASE("job log: the channel lines of each version") {
  const std::vector<std::pair<const char*, const char*>> lines{
      {"Ring 00 : 8 -> 0 via NET/IB/0{}", "GPU 0"},
      {"Ring 00 : 8 -> 0 [receive] via NET/IB/0{}", "GPU 0"},
      {"Ring 00 : 8[1e0] -> 0[3c000] [receive] via NET/IB/0{}", "GPU 0000:3c:00.0"},
      {"Channel 00 : 0[40] -> 8[3c000] [send] via NET/AWS Libfabric/0{}/Shared", "GPU 0000:00:04.0"},
      {"Channel 00/1 : 0[100000] -> 8[3c000] [send] via NET/IBext/2(1){}/Shared", "GPU 0001:00:00.0"},
      {"Channel 00/0 : 8[1] -> 3[3] [receive] via NET/IBext_v10/2{}", "GPU 3"},
      {"Channel 07/0 : 12[17000] -> 4[f7000] [receive] via NET/IB/4{} comm 0x1 nRanks 16", "GPU 0000:f7:00.0"},
      {"CollNet 00/0 : 0 [receive] via COLLNET/SHARP/0{}", "GPU 0"}};
  for (const auto& [line, gpu] : lines) {
    CAPTURE(line);
    for (const char* mark : {"/GDRDMA", "/GDRDMA(PCI)", ""}) {
      const JobReport report = job_of(nccl_says("n1", 0, replace_all(line, "{}", mark)));
      CHECK(report.uses_gdr == (*mark ? JobAnswer::yes : JobAnswer::no));
      CHECK(report.seen.gpus.at(0).label() == gpu);
    }
  }
  CHECK(answer_to(receives("n1", 0, "IB/0/GDRDMA") + receives("n1", 0, "IB/0/GDR")) == "yes");
}

TEST_CASE("job log: NICs by name, merged and virtual ones too") {
  const auto nic_after = [](const char* list) {
    return job_of(nccl_says("n1", 0, list) + receives("n1", 0, "IB/1/GDRDMA")).seen.gpus.at(0).nics.at(0).name;
  };
  CHECK(
      nic_after("NET/IB : Using [0]={[0] a:1/RoCE, [1] b:1/RoCE} [1]={[2] c:1/RoCE, [3] d:1/RoCE} [RO]; OOB e:1<0>") ==
      "c+d");
  CHECK(nic_after("NET/IB : Made virtual device [1] name=a+b speed=400000 ndevs=2") == "a+b");
  CHECK(nic_after("NET/Socket : Using [0]eth0:192.0.2.1<0> [1]eth1:192.0.2.2<0>") == "NIC 1");
}

TEST_CASE("job log: a NIC with half the rate of the others gets a warning") {
  const std::string log = nccl_says("n1", 0, "NET/IB : Made virtual device [0] name=mlx5_0 speed=400000 ndevs=1") +
                          nccl_says("n1", 1, "NET/IB : Made virtual device [1] name=mlx5_1 speed=100000 ndevs=1") +
                          both_ways("n1", 0, "IB/0/GDRDMA") + both_ways("n1", 1, "IB/1/GDRDMA");
  CHECK(summary_for(log) == "yes: GDR on 2 of 2 GPUs; warn front-end-nic");
  CHECK(job_of(log).ruling.findings.at(0).subjects.texts() == Strings{"n1/mlx5_1"});
}

TEST_CASE("job log: sends that NCCL copies by design raise no alarm") {
  const std::string told = nccl_says("n1", 1, "NCCL_NET_GDR_READ set by environment to 0.");
  for (const std::string& log : {receives("n1", 0, "IB/0/GDRDMA") + sends("n1", 0, "IB/0"),
                                 receives("n1", 0, "IB/0/GDRDMA") + sends("n1", 3, "IB/0"),
                                 told + both_ways("n1", 0, "IB/0/GDRDMA") + sends("n1", 1, "IB/1")}) {
    CAPTURE(log);
    CHECK(summary_for(log) == "yes: GDR on 1 of 1 GPU");
  }
  CHECK(answer_to(both_ways("n1", 0, "IB/0/GDRDMA") + sends("n1", 1, "IB/1")) == "partly");
  CHECK(answer_to(told + both_ways("n1", 1, "IB/0")) == "no");
  CHECK(answer_to(told + sends("n1", 1, "IB/0")) == "unknown");
}

TEST_CASE("job log: a send that another GPU relays counts against that GPU") {
  CHECK(summary_for(both_ways("n1", 0, "IB/0/GDRDMA") + sends("n1", 0, "IB/1(1)") + both_ways("n1", 1, "IB/1")) ==
        "job-without-gdr: GDR on 1 of 2 GPUs; not n1 GPU 1");
}

TEST_CASE("job log: CollNet's lines count only if it started") {
  const std::string log =
      both_ways("n1", 0, "IB/0/GDRDMA") + nccl_says("n1", 0, "CollNet 00 : 0 [receive] via COLLNET/SHARP/0");
  CHECK(answer_to(log) == "partly");
  CHECK(answer_to(log + nccl_says("n1", 0, "Cannot initialize CollNet, using point-to-point")) == "yes");
}

TEST_CASE("job log: a job on one node needs no network") {
  const std::string no_nic =
      nccl_says("n1", 0, "NET/IB : No device found.") + nccl_says("n1", 0, "Using network Socket");
  CHECK(summary_for(no_nic + spans("n1", 8, 1)) == "not-needed: the job talks to no other host");
  CHECK(answer_to(spans("n1", 72, 1) + spans("n2", 72, 1)) == "not-needed");
  CHECK(answer_to(no_nic + joins("n1", 0, 2) + joins("n1", 1, 2)) == "not-needed");
  CHECK(answer_to(no_nic + joins("n1", 0, 4) + joins("n1", 1, 4)) == "unknown");
  CHECK(answer_to(spans("n1", 8, 1) + joins("n1", 0, 16)) == "unknown");
  CHECK(answer_to(spans("n1", 8, 1) + "NIXL INFO Backend UCX was instantiated\n") == "unknown");
  CHECK(answer_to(no_nic + spans("n1", 16, 2)) == "no");
}

TEST_CASE("job log: an ability or a choice of network is no proof") {
  const std::string log = nccl_says("n1", 0, "Using network IB") +
                          nccl_says("n1", 0, "NET/IB : GPU Direct RDMA Enabled for HCA 0 'mlx5_0'") +
                          nccl_says("n1", 0, "Connected all rings, use ring PXN 0 GDR 1") + spans("n1", 16, 2);
  CHECK(answer_to(log) == "unknown");
  CHECK(contains(job_text(job_of(log), {}), "export NCCL_RUNTIME_CONNECT=0"));
  CHECK(summary_for("step 1\n") == "not-observed: the log needs NCCL_DEBUG=INFO or UCX_PROTO_INFO=y");
}

TEST_CASE("job log: the cause is the one that the log shows") {
  const auto cause_after = [](const Strings& lines, const char* way) {
    const std::string log = join(collect(lines, [](const std::string& line) { return nccl_says("n1", 0, line); }), "");
    return std::string(name_of(job_of(log + both_ways("n1", 0, way)).ruling.root_cause()->code));
  };
  const std::string no_nic = "NET/IB : No device found.";
  const std::string no_gdr = "NCCL_NET_GDR_LEVEL set by environment to LOC";
  CHECK(cause_after({"NCCL_IB_DISABLE set by environment to 1."}, "Socket/0") == "env-disables-gdr");
  CHECK(cause_after({no_gdr}, "IB/0") == "env-disables-gdr");
  CHECK(cause_after({no_gdr, no_nic}, "Socket/0") == "uverbs-node-missing");
  CHECK(cause_after({"Failed to open libibverbs.so[.1]", no_nic}, "Socket/0") == "verbs-library-missing");
  CHECK(cause_after({"NET/IB : GPU Direct RDMA Disabled for HCA 0 'mlx5_0'"}, "IB/0") == "peermem-not-loaded");
  CHECK(cause_after({"GPU Direct RDMA Disabled for GPU 0 / HCA 0 (distance 7 > 4)"}, "IB/0") == "topology-far");
  CHECK(cause_after({"NET/OFI Could not disable CUDA API usage for HMEM, disabling GDR"}, "Libfabric/0") ==
        "driver-proprietary");
  CHECK(cause_after({"NCCL_P2P_LEVEL set by environment to LOC"}, "IB/0") == "job-without-gdr");
  CHECK(cause_after({}, "Socket/0") == "job-without-gdr");
}

TEST_CASE("job log: a channel that chose GDR does not use it if the registration fails") {
  const std::string log = both_ways("n1", 0, "IB/0/GDRDMA") + both_ways("n2", 0, "IB/0/GDRDMA");
  CHECK(summary_for(log + "n2:100:8 [0] x.cc:1 NCCL WARN Call to ibv_reg_mr failed with error Bad address\n") ==
        "peermem-not-loaded: GDR on 1 of 2 GPUs; not n2 GPU 0");
  CHECK(summary_for(log + "n2:100:8 [0] NCCL WARN NET/IB : Got completion from peer x with error 12, opcode 0\n") ==
        "yes: GDR on 2 of 2 GPUs; warn peer-unreachable");
}

TEST_CASE("job log: an error from a process that says nothing else counts no GPU twice") {
  const std::string log = both_ways("n1", 0, "IB/0/GDRDMA") + both_ways("n1", 1, "IB/1/GDRDMA");
  const auto refusal = [](std::string_view prefix) {
    return say("{}Call to ibv_reg_mr failed with error Bad address\n", prefix);
  };
  const std::string one_of_two = "peermem-not-loaded: GDR on 1 of 2 GPUs; not n1 GPU 1";
  CHECK(summary_for(log + refusal("n1:555:8 [1] NCCL WARN ")) == one_of_two);
  for (const char* repeat : {"[rank1]: ", "n1: "})
    CHECK(summary_for(log + refusal("n1:101:8 [1] NCCL WARN ") + refusal(repeat)) == one_of_two);
  CHECK(summary_for(log + refusal("n1: ")) == "peermem-not-loaded: GDR on 0 of 2 GPUs");

  // These are other GPUs.
  CHECK(summary_for(log + refusal("n1:555:8 [2] NCCL WARN ")) ==
        "peermem-not-loaded: GDR on 2 of 3 GPUs; not n1 GPU 2");
  CHECK(job_of(refusal("n1:555:8 [0] NCCL WARN ") + refusal("n1:556:8 [0] NCCL WARN ")).seen.gpus.size() == 2);
}

TEST_CASE("job log: the root cause is the one that explain puts first, whether it lies in the job or in the node") {
  const std::string of_job = "n1:100:8 [0] NCCL WARN Call to ibv_create_cq failed with error Cannot allocate memory\n";
  const std::string of_node = "n1:100:8 [0] NCCL WARN Call to ibv_modify_qp failed with error No data available\n";
  for (const auto& [log, cause] :
       {std::pair{of_job + of_node, Code::memlock_low}, {of_node + of_job, Code::roce_gid_missing}}) {
    CHECK(explain_words({log}).matches.at(0).candidates.at(0) == cause);
    CHECK(job_of(log).ruling.root_cause()->code == cause);
  }
}

TEST_CASE("job log: aws-ofi-nccl's lines count against GDR, and never for it") {
  const auto answer_after = [](const char* line) { return answer_to(spans("n1", 16, 2) + nccl_says("n1", 0, line)); };
  CHECK(answer_after("NET/OFI Selected provider is efa, fabric is efa (found 32 nics)") == "unknown");
  CHECK(answer_after("NET/OFI Selected Provider is tcp (found 1 nics)") == "no");
  CHECK(answer_after("NET/OFI Could not disable CUDA API usage for HMEM, disabling GDR") == "no");
  CHECK(answer_after("NET/OFI GDR disabled on GDR-supported instance type p5.48xlarge") == "no");
}

TEST_CASE("job log: UCX's row for the largest messages from a GPU to another host decides") {
  const auto answer_for_row = [](const char* row) { return answer_to(ucx_table("inter-node", from_gpu, row)); };
  CHECK(answer_for_row(
            "(?) rendezvous zero-copy read from remote | 50% on rc_mlx5/mlx5_0:1 and 50% on rc_mlx5/mlx5_1:1") ==
        "yes");
  CHECK(answer_for_row("rendezvous cuda_copy, fenced write to remote, frag cuda | dc_mlx5/mlx5_0:1") == "yes");
  CHECK(answer_for_row("rendezvous cuda_copy, fenced write to remote, frag host | rc_mlx5/mlx5_0:1") == "no");
  CHECK(answer_for_row("rendezvous cuda_copy, fenced write to remote | rc_mlx5/mlx5_0:1") == "unknown");
  CHECK(answer_for_row("software emulation | rc_mlx5/mlx5_0:1") == "no");
  CHECK(answer_for_row("zero-copy | tcp/eth0") == "no");
  CHECK(answer_for_row("zero-copy | cuda_ipc/cuda") == "not-needed");

  const char* copied = "multi-frag copy-in | rc_mlx5/mlx5_0:1";
  const std::string direct = ucx_table("inter-node", from_gpu, "zero-copy | rc_mlx5/mlx5_0:1");
  for (const std::string& other :
       {ucx_table("intra-node", from_gpu, copied),
        ucx_table("inter-node", "remote memory read by ucp_get* into host memory from cuda/dev[0]", copied),
        ucx_table("inter-node", "active message by ucp_am_send*(egr) from cuda/GPU1", copied),
        ucx_table("inter-node", "tagged message by ucp_tag_send* from cuda-managed memory", copied)}) {
    CAPTURE(other);
    CHECK(answer_to(direct + other) == "yes");
  }
  const JobReport in_two_rows = job_of(replace_all(direct, "cfg#2 |", "cfg#2 |\n[1.5] [n1:42 :0]   |"));
  CHECK(in_two_rows.seen.gpus.at(0).label() == "GPU 1");
  CHECK(in_two_rows.seen.gpus.at(0).nics.at(0).name == "mlx5_0");
  CHECK(answer_to(ucx_table("intra-node", from_gpu, "zero-copy | cuda_ipc/cuda")) == "not-needed");
}

TEST_CASE("job log: output that runs into a prefix makes no further host") {
  const JobReport report = job_of(both_ways("gpu1", 0, "IB/0/GDRDMA") + "step 12" + receives("gpu1", 0, "IB/1"));
  CHECK(report.seen.hosts.size() == 1);
  CHECK(report.uses_gdr == JobAnswer::partly);
}

TEST_CASE("job log: a pass says what the log lacks") {
  CHECK(summary_for(joins("n1", 0, 16) + both_ways("n1", 0, "IB/0/GDRDMA")) ==
        "yes: GDR on 1 of 1 GPU; the log has 1 of 16 ranks");
  CHECK(answer_to(both_ways("n1", 0, "IB/0/GDRDMA") + spans("n2", 16, 2)) == "unknown");
}

TEST_CASE("job log: nothing of a command line or an environment reaches the report") {
  const std::string log =
      "+ HF_TOKEN=hunter2 train --key hunter2: Call to ibv_reg_mr failed with error Bad address AWS_KEY=hunter2\n"
      "Couldn't allocate MR with error=93 --password hunter2\n" +
      nccl_says("n1", 0, "NCCL_COMM_ID set by environment to hunter2");
  const JobReport report = job_of(log);
  CHECK(contains(job_json(report, {}), "Bad address"));
  CHECK_FALSE(contains(job_json(report, {}) + job_text(report, {.verbose = true}), "hunter2"));
}

TEST_CASE("job log: the user's fixes come before the admin's") {
  const std::string log = nccl_says("n1", 0, "NET/IB : GPU Direct RDMA Disabled for HCA 0 'mlx5_0'") +
                          both_ways("n1", 0, "IB/0") + nccl_says("n2", 0, "NCCL_IB_DISABLE set by environment to 1.") +
                          both_ways("n2", 0, "Socket/0");
  const std::string page = job_text(job_of(log), {});
  CHECK(page.find("For the job's user") < page.find("unset NCCL_IB_DISABLE"));
  CHECK(page.find("unset NCCL_IB_DISABLE") < page.find("For the node's admin"));
  CHECK(page.find("For the node's admin") < page.find("peermem-not-loaded"));
}

TEST_CASE("job log: the reports of hosts and of tasks add up in fleet") {
  Fleet fleet;
  const FleetSummary summary = fleet_of(fleet, {both_ways("n1", 0, "IB/0/GDRDMA") + both_ways("n2", 0, "IB/0/GDRDMA"),
                                                both_ways("n3", 0, "IB/0/GDRDMA"), both_ways("n3", 1, "Socket/0")});
  CHECK(collect(summary.groups, [](const FleetSummary::Group& group) {
          return say("{} {} {}", fold_hosts(group.hosts), name_of(group.uses_gdr.value()), group.root_cause);
        }) == Strings{"n3 partly job-without-gdr", "n[1-2] yes "});
  CHECK(summary.outliers.empty());
  CHECK(summary.unreadable.empty());
  CHECK(summary.exit_status() == 1);
  CHECK(fleet_text(summary, {}).ends_with("3 nodes: 2 ready, 1 not-ready; GDR on 3 of 4 GPUs\n"));
}

}  // namespace gdr
