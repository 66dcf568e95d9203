#include "commands/explain/explain.hpp"

#include "base/sizes.hpp"
#include "catch.hpp"
#include "commands/explain/hosts.hpp"
#include "core/judge.hpp"

namespace gdr {
namespace {

Explanation scan(const std::string& log) {
  LogScanner scanner;
  scanner.feed(log);
  return scanner.finish();
}

std::string first(const Explanation& explanation) {
  return explanation.matches.empty() ? "nothing" : std::string(name_of(explanation.matches[0].candidates.at(0)));
}

std::string said(const Explanation& explanation) { return explanation_text(explanation, {}); }

constexpr const char* errno_93 = "Couldn't allocate MR with error=93";

}  // namespace

TEST_CASE("a line copied from a web page") {
  CHECK(first(scan(replace_all(errno_93, " ", no_break_space))) == "dmabuf-kernel-unsupported");
}

TEST_CASE("the first real error comes before a thousand ranks' flushes") {
  std::string log = "n0:1:2 [0] NCCL INFO NET/IB : No device found.\n";
  const auto completion = [](int host, int status) {
    return say("n{}:1:2 [0] NCCL WARN NET/IB : Got completion from peer x with error {}, opcode 0\n", host, status);
  };
  for (int rank = 0; rank < 1000; ++rank) log += completion(rank, rank == 700 ? 4 : rank == 3 ? 12 : 5);
  const auto matches = scan(log).matches;
  CHECK(collect(matches, [](const Match& match) {
          return say("{} {} {}", match.first.line, match.first.host, match.count);
        }) == Strings{"702 n700 1", "5 n3 1", "2 n0 998", "1 n0 1"});
}

TEST_CASE("explain: the judge rules on a log's messages") {
  const Explanation explanation =
      scan(say("n1: NET/IB : No device found.\nn2: NVRM: Xid (PCI:0000:18:00): 79, TOKEN=abc\n"));
  const Ruling ruling =
      judge({.findings = collect(explanation.matches, [](const Match& match) { return finding_of(match); })}, {});
  CHECK(ruling.verdict == Verdict::not_ready);
  CHECK(ruling.exit_status == 1);
  CHECK(ruling.summary.starts_with("gpu-error: "));
  CHECK(ruling.root_cause()->subjects.texts() == Strings{"n2/0000:18:00"});
  CHECK(ruling.root_cause()->evidence.at(0) == Evidence{"line 2", "NVRM: Xid (PCI:0000:18:00): 79,"});
  CHECK(ruling.count(Status::info) == 1);
}

TEST_CASE("far pairs are no fault on a host that uses GDR") {
  const std::string far = "NCCL INFO GPU Direct RDMA Disabled for GPU 0 / HCA 1 (distance 7 > 4)\n";
  const std::string good = "a1:1:2 [0] " + far + "a1:1:2 [0] NCCL INFO Channel 00 via NET/IB/0/GDRDMA\n";
  CHECK(first(scan(good)) == "nothing");
  CHECK(scan(good + "b1:1:2 [0] " + far).matches.at(0).first.host == "b1");
}

TEST_CASE("a GeForce in the log is the likeliest cause") {
  CHECK(first(scan("device name = [NVIDIA GeForce RTX 4090]\nCouldn't allocate MR\n")) == "gpu-unsupported");
}

TEST_CASE("hosts in prefixes") {
  for (const char* line :
       {" 12: gpu7:1:2 [0] NCCL", "[1,3]<stdout>:gpu7:1:2 [3] x", "[2026-01-02 03:04:05] gpu7:1:2 [0] x",
        "[1.2] [gpu7:42 :0] ib_md.c:1", "Mar  4 10:22:31 gpu7 kernel: x", "2026-03-04T10:22:31+0000 gpu7 sh[1]: x",
        "gpu7: x", "[pod/gpu7/main] x", "gpu7 | FAILED! => x", "[gpu7:04242] x",
        "2026-03-04_10:22:31 [INFO] gpu7:42:43 [0] x"}) {
    CHECK(origin_of(line).host == "gpu7");
  }
  for (const char* line :
       {"[rank2]: x", "modprobe: x", "mlx5_core: x", "3: x", "[E ProcessGroupNCCL.cpp:563] x", "ibgda.cpp:3626: x",
        "2026-03-04T10:22:31 ERROR worker: x", "[INFO:12345] x", "2026-03-04_10:22:31 [0] x", "[rank3:0:1] x",
        "python3: x", "nvidia-peermem: x", "AMD-Vi: x", "-bash: x"})
    CHECK(origin_of(line).host.empty());
  CHECK(origin_of("gpu-a: x").host == "gpu-a");
}

TEST_CASE("colour, progress bars and junk") {
  const std::string log =
      std::string("\0\xff\n", 3) +
      " 10%\r 20%\r\x1b[31mCouldn't \x1b[1mallocate MR\x1b[0m with error=93\x07\x1b]0;title\x07\r\n";
  const Match match = scan(log).matches.at(0);
  CHECK(match.first.line == 2);
  CHECK(match.first.text == errno_93 + std::string("?"));
}

TEST_CASE("a message inside a long line is found once, wherever a block ends") {
  for (const std::int64_t at :
       {124 * KiB - 9, 126 * KiB - 12, 126 * KiB - 6, 128 * KiB - 30, 128 * KiB - 9, 256 * KiB - 20}) {
    const std::string log = std::string(static_cast<std::size_t>(at), 'x') + errno_93 + std::string(300 * KiB, ' ');
    LogScanner scanner;
    for (std::size_t start = 0; start < log.size(); start += 64 * KiB) scanner.feed(log.substr(start, 64 * KiB));
    const Explanation explanation = scanner.finish();
    CHECK(first(explanation) == "dmabuf-kernel-unsupported");
    CHECK(explanation.matches.at(0).count == 1);
  }
}

TEST_CASE("codes and errnos as people type them") {
  for (const char* words : {"93", "-93", "errno 93", "error=93", "EPROTONOSUPPORT", "Protocol not supported",
                            "DMABUF_KERNEL_UNSUPPORTED", "dmabuf-kernel-unsupported: the loaded"}) {
    CHECK(first(explain_words({words})) == "dmabuf-kernel-unsupported");
  }
  CHECK(first(explain_words({"Bad", "address"})) == "peermem-not-loaded");
  CHECK(explain_words({"peermem-not-loded"}).nearest.at(0) == "peermem-not-loaded");
}

TEST_CASE("the host that the others lost comes first, with its own error") {
  const auto lost = [](const char* host) {
    return say("{}:1:2 [0] NCCL WARN NET/IB : Got completion from peer 192.0.2.9<1> with status=12 opcode=0\n", host);
  };
  const std::string losses = "n9:1:2 [0] NCCL INFO Bootstrap: Using eno1:192.0.2.9<0>\n" + lost("n1") + lost("n2");
  const std::string event = ":1:2 [0] NCCL WARN NET/IB : mlx5_3:1 Got async event : port error\n";
  const Explanation explanation = scan(losses + "n4" + event + "n9" + event);
  CHECK(explanation.common_peer.value().name == "n9");
  CHECK(explanation.matches.at(0).first.host == "n9");
  CHECK(explanation.matches.at(0).first.line == 5);

  CHECK(scan(lost("n1") + lost("n2")).common_peer.value().name == "192.0.2.9");
  CHECK(!scan(lost("n1") + lost("n1")).common_peer);
  CHECK(contains(said(scan(losses + "n9: torch.OutOfMemoryError: CUDA out of memory.")), "not about GPUDirect RDMA"));
}

TEST_CASE("an error that is not about GDR is named, and outranks only what follows from it") {
  const std::string out_of_memory = "CUDA out of memory. Try PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True\n";
  CHECK(first(scan(out_of_memory)) == "nothing");
  CHECK(contains(said(scan(out_of_memory)), "The GPU ran out of memory."));
  CHECK(scan("NET/IB : No device found.\n" + out_of_memory).unrelated_error);
  CHECK(!scan(errno_93 + ("\n" + out_of_memory)).unrelated_error);
}

TEST_CASE("a notice never comes before an error") {
  CHECK(first(scan("Failed to open libibverbs.so[.1]\nError while creating shared memory segment x")) ==
        "shm-too-small");
}

TEST_CASE("a notice tells what a later summary of a failure follows from") {
  const std::string assertion = "Assertion failed: ibgda_get_state()->num_rc_per_pe >= num_local_experts";
  CHECK(first(scan(assertion)) == "ibgda-not-enabled");
  const Explanation explanation = scan("WARN: device erdma_0 is not enumerated as an mlx5 device.\n" + assertion);
  CHECK(first(explanation) == "nic-unsupported");
  CHECK(explanation.matches.at(0).first.line == 2);
}

TEST_CASE("UCX without peer memory is no fault where it has dma-buf") {
  const std::string disabled = "[n1:42 :0] ib_md.c:1 UCX  DEBUG mlx5_0: cuda GPUDirect RDMA is disabled\n";
  CHECK(first(scan(disabled)) == "peermem-not-loaded");
  CHECK(first(scan(disabled + "[n1:42 :0] ib_md.c:2 UCX  DEBUG mlx5_0: dmabuf is supported")) == "nothing");
}

TEST_CASE("a missing NCCL plugin counts only where verbs are missing too") {
  const std::string plugin = "NCCL INFO NET/Plugin: Could not find: libnccl-net.so.\n";
  CHECK(first(scan(plugin)) == "nothing");
  CHECK(scan(plugin + "NET/IB : No device found.").matches.at(1).candidates.at(0) == Code::nccl_plugin_missing);
}

TEST_CASE("a log inside JSON is read as its lines") {
  const auto matches =
      scan(R"(gpu3 | FAILED! => {"stdout": "Couldn\u0027t allocate MR with error=14\nx: Protocol not supported", )"
           R"("stderr_lines": ["ok", "n2:1:2 [0] Got async event : port error"]})")
          .matches;
  CHECK(collect(matches, [](const Match& match) {
          return say("{} {}", match.first.host, name_of(match.candidates[0]));
        }) == Strings{"gpu3 peermem-not-loaded", "n2 port-down"});
}

TEST_CASE("explain: each message of one physical line is seen") {
  const std::string healthy = "n1:1:2 [0] NCCL INFO Channel 00 via NET/IB/0/GDRDMA";
  const std::string failed = "n2:1:2 [0] net_ib.cc:1 NCCL WARN Call to ibv_reg_mr failed with error Bad address";
  for (const char* shape : {R"(["A","B","A"])", R"([{"msg":"A"},{"msg":"B"}])", "['A', 'B']", "A#012B", "A^MB", "A B A",
                            R"({"out": "[\"A\",\"B\"]"})"}) {
    CAPTURE(shape);
    const std::string marked = replace_all(replace_all(shape, "A", "<a>"), "B", "<b>");
    const Explanation explanation = scan(replace_all(replace_all(marked, "<a>", healthy), "<b>", failed));
    CHECK(first(explanation) == "peermem-not-loaded");
    CHECK(explanation.matches.at(0).hosts == Strings{"n2"});
  }
}

TEST_CASE("explain: each GPU with an Xid 79 is named") {
  for (const char* between : {"\n", " "}) {
    const Explanation explanation =
        scan(say("Mar  4 10:22:31.5 gpu7 kernel: NVRM: Xid (PCI:0000:18:00): 79, GPU{}"
                 "Mar  4 10:22:31.6 gpu7 kernel: NVRM: Xid (PCI:0000:2a:00): 79, GPU",
                 between));
    CHECK(contains(said(explanation), "Devices: 0000:18:00, 0000:2a:00\n"));
    CHECK(contains(explanation_json(explanation, {}), R"({"host":"gpu7","pci":"0000:2a:00"})"));
  }
  CHECK(scan("10:22:31.123456 NVRM: API mismatch").matches.at(0).devices.empty());
}

TEST_CASE("explain: spelled-out colour is no part of a host's name") {
  for (const char* escape : {"#033", "^[", "\\u001b"}) {
    const std::string line = "@[31mgpu07:1:2 [0] NCCL WARN Call to @[1mibv_reg_mr@[0m failed with error Bad address";
    CHECK(scan(replace_all(line, "@", escape)).matches.at(0).first.host == "gpu07");
  }
}

TEST_CASE("explain: a line that a container runtime has split is joined") {
  const std::string docker = R"({"log":"gpu7: Couldn't allo","stream":"stderr","time":"2026-03-04T10:22:31Z"}
{"log":"step 1\n","stream":"stdout","time":"2026-03-04T10:22:31Z"}
{"log":"cate MR with error=93\n","stream":"stderr","time":"2026-03-04T10:22:31Z"}
)";
  const std::string cri = R"(2026-03-04T10:22:31.5Z stderr P gpu7: Couldn't allocate MR with error=9
2026-03-04T10:22:31.5Z stdout F step 1
2026-03-04T10:22:31.5Z stderr F 3
)";
  for (const std::string& log :
       {docker, cri, replace_all(cri, "\n", "\r\n"), replace_all(cri, "stderr F", "stderr P")}) {
    CAPTURE(log);
    const Explanation explanation = scan("start\n" + log);
    CHECK(first(explanation) == "dmabuf-kernel-unsupported");
    CHECK(explanation.matches.at(0).first.line == 2);
    CHECK(explanation.matches.at(0).first.host == "gpu7");
  }
}

TEST_CASE("explain: a Docker record that ends in a backslash and an n does not end its line") {
  const std::string log = R"({"log":"gpu7: C:\\n","stream":"stdout","time":"2026-03-04T10:22:31Z"}
{"log":"ew Couldn't allocate MR with error=93\\\n","stream":"stdout","time":"2026-03-04T10:22:31Z"}
{"log":"gpu8: Couldn't allocate MR with error=93\n","stream":"stdout","time":"2026-03-04T10:22:31Z"}
)";
  const Match match = scan(log).matches.at(0);
  CHECK(match.first.line == 1);
  CHECK(match.hosts == Strings{"gpu7", "gpu8"});
}

TEST_CASE("explain: kubectl's prefix names the host of every message on its line") {
  CHECK(scan(say("[pod/worker-3/main] 10%\r{}", errno_93)).matches.at(0).first.host == "worker-3");
}

TEST_CASE("explain: UTF-8 is quoted as it is, and never cut inside a character") {
  std::string bar;
  for (int i = 0; i < 100; ++i) bar += "█";
  const std::string text = scan(say("{0} {1} Größe {0}", bar, errno_93)).matches.at(0).first.text;
  CHECK(contains(text, "Größe"));
  CHECK_FALSE(contains(text, "?"));
}

TEST_CASE("the closing advice names the command that would settle it") {
  CHECK(said(scan(errno_93)).ends_with("  gdr-doctor\n"));
  CHECK(said(scan("Failed status 12: wr_id 0")).ends_with("  gdr-doctor fabric\n"));
  CHECK(said(scan("Channel 00/0 : 0[0] -> 8[0] [send] via NET/IB/0"))
            .ends_with("  gdr-doctor --prove nccl --require nccl\n"));
  CHECK(said(scan("gdr_open error: Is gdrdrv driver installed"))
            .ends_with("  gdr-doctor --prove gdrcopy --require gdrcopy\n"));
  CHECK(contains(said(scan("Failed status 11: wr_id 0")), "run this on the peer"));
}

TEST_CASE("numbers, names, words and checks as people type them") {
  const std::vector<std::pair<const char*, const char*>> terms{{"Xid 79", "gpu-error"},
                                                               {"xid: 119", "gpu-error"},
                                                               {"status 12", "peer-unreachable"},
                                                               {"errno 12", "memlock-low"},
                                                               {"IBV_WC_RETRY_EXC_ERR", "peer-unreachable"},
                                                               {"loc_prot_err", "acs-redirect"},
                                                               {"remote operation error", "acs-redirect"},
                                                               {"vendor err 0x51", "acs-redirect"},
                                                               {"CUDA error 802", "fabric-manager-not-ready"},
                                                               {"95", "dmabuf-nic-unsupported"},
                                                               {"ENOTSUPP", "topology-refused"},
                                                               {"Unknown error 524", "topology-refused"},
                                                               {"port down", "port-down"},
                                                               {"ACS", "acs-redirect"},
                                                               {"iommu", "iommu-translating"},
                                                               {"mtu", "roce-mtu-mismatch"},
                                                               {"nccl hang", "acs-redirect"},
                                                               {"nvidia_peermem", "peermem-not-loaded"},
                                                               {"path.acs", "acs-redirect"},
                                                               {"fork: Cannot allocate memory", "nothing"},
                                                               {"Xid 13", "nothing"},
                                                               {"", "nothing"}};
  for (const auto& [term, code] : terms) {
    CAPTURE(term);
    CHECK(first(explain_words({term})) == code);
  }
  CHECK(explain_words({"Xid", "13"}).unrelated_error);
}

TEST_CASE("an ambiguous number gets each of its meanings") {
  const std::string text = said(explain_words({"error", "12"}));
  CHECK(contains(text, "errno 12 (ENOMEM) from ibv_reg_mr"));
  CHECK(contains(text, "errno 12 (ENOMEM) from ibv_reg_dmabuf_mr"));
  CHECK(contains(text, "status 12 (transport retry counter exceeded)"));
}

}  // namespace gdr
