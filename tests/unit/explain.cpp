#include "gdr/formats/explain.hpp"

#include "catch.hpp"
#include "explain/rules.hpp"
#include "gdr/base/sizes.hpp"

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

constexpr const char* errno_93 = "Couldn't allocate MR with error=93";

}  // namespace

TEST_CASE("a line copied from a web page") {
  CHECK(first(scan(replace_all(errno_93, " ", no_break_space))) == "dmabuf-kernel-unsupported");
}

TEST_CASE("messages in their older and newer wordings") {
  const std::vector<std::pair<const char*, const char*>> lines{
      {errno_93, "dmabuf-kernel-unsupported"},
      {"COULDN'T ALLOCATE MR WITH ERROR=14", "peermem-not-loaded"},
      {"Couldn't allocate MR with error=12", "memlock-low"},
      {"Couldn't allocate MR with error=95", "dmabuf-nic-unsupported"},
      {" Failed status 4: wr_id 0 syndrom 0x51", "acs-redirect"},
      {" Failed status-transport retry counter exceeded (12): wr_id 0 syndrom 0x81", "roce-gid-missing"},
      {"NET/IB : Got completion with error 4, opcode 0, len 0, vendor err 81", "acs-redirect"},
      {"NET/IB : Got completion from peer 192.0.2.1<4> with status=12 opcode=0 len=0 vendor err 129",
       "roce-gid-missing"},
      {"NET/IB: Got completion from peer 192.0.2.1<4> with status=IBV_WC_LOC_PROT_ERR(4) opcode=IBV_WC_SEND(0) "
       "vendor_err=81",
       "acs-redirect"},
      {"NET/IB: f: Got completion with error (devIndex=0, wc->status=(IBV_WC_RETRY_EXC_ERR)12, "
       "wc->opcode=(IBV_WC_SEND)0",
       "roce-gid-missing"},
      {"Call to ibv_reg_mr_iova2 failed with error Cannot allocate memory", "memlock-low"},
      {"Call to ibv_reg_dmabuf_mr failed with error Cannot allocate memory", "bar1-exhausted"},
      {"Call to ibv_modify_qp failed with 19 No such device, on dev mlx5_0:1", "roce-gid-missing"},
      {"ibv_reg_dmabuf_mr(address=0x1, length=4096, access=0xf) failed: Unknown error 524", "topology-refused"},
      {"NET/OFI Unable to register memory (type = 2) for device 0. RC: -22, Error: Invalid argument",
       "registration-failed"},
      {"Unable to register MR of 4096 bytes: Bad address, flags 7", "peermem-not-loaded"},
      {"gdr_pin_buffer failed. length :65536 ret:25", "gdrcopy-version-mismatch"},
      {"error opening driver (errno=13/Permission denied)", "gdrdrv-node-denied"},
      {"Failed to register memory 0x1: Bad address [14]", "vmm-registration-failed"},
      {"modprobe: ERROR: could not insert 'nv_peer_mem': Unknown symbol in module", "peermem-api-missing"},
      {"nvidia_peermem: Unknown symbol ib_register_peer_memory_client (err -2)", "peermem-api-missing"},
      {"nvidia_peermem: Unknown symbol ib_register_peer_memory_client (err -22)", "peermem-needs-rebuild"},
      {"Failed to get IB devices list: Function not implemented", "uverbs-not-loaded"},
      {"memory is detected as host by UCX", "job-without-gdr"},
      {"libibverbs: Warning: couldn't load driver 'libvmw_pvrdma-rdmav25.so'", "nothing"},
      {"Call to ibv_modify_qp failed with 110 Connection timed out, on dev x, retrying 1/34", "nothing"},
      {"Calling ibv_reg_dmabuf_mr(offset=0, size=1, addr=0x1, fd=93) for QP #0", "nothing"},
      {"# Out of bounds values : 0 OK", "nothing"},
      {"NCCL_IB_DISABLE set by environment to 10", "nothing"},
  };
  for (const auto& [line, code] : lines) {
    CAPTURE(line);
    CHECK(first(scan(line)) == code);
  }
}

TEST_CASE("every rule is found, in either case and after bytes that are no text") {
  for (const Rule& rule : rules()) {
    CAPTURE(rule.pattern);
    if (rule.candidates.empty()) continue;
    const std::string line = replace_all(std::string(rule.pattern), "*", " x ");
    CHECK(first(scan(line)) == name_of(rule.candidates[0]));
    CHECK(first(scan("\xff\xe2" + upper(line))) == name_of(rule.candidates[0]));
  }
}

TEST_CASE("the first real error comes before a thousand ranks' flushes") {
  std::string log = "n0:1:2 [0] NCCL INFO NET/IB : No device found.\n";
  const auto completion = [](int host, int status) {
    return say("n{}:1:2 [0] NCCL WARN NET/IB : Got completion from peer x with error {}, opcode 0\n", host, status);
  };
  for (int rank = 0; rank < 1000; ++rank) log += completion(rank, rank == 700 ? 4 : rank == 3 ? 12 : 5);
  const auto matches = scan(log).matches;
  CHECK(collect(matches, [](const Match& match) { return say("{} {} {}", match.line, match.host, match.count); }) ==
        Strings{"702 n700 1", "5 n3 1", "1 n0 1", "2 n0 998"});
}

TEST_CASE("far pairs are no fault on a host that uses GDR") {
  const std::string far = "NCCL INFO GPU Direct RDMA Disabled for GPU 0 / HCA 1 (distance 7 > 4)\n";
  const std::string good = "a1:1:2 [0] " + far + "a1:1:2 [0] NCCL INFO Channel 00 via NET/IB/0/GDRDMA\n";
  CHECK(first(scan(good)) == "nothing");
  CHECK(scan(good + "b1:1:2 [0] " + far).matches.at(0).host == "b1");
}

TEST_CASE("a GeForce in the log is the likeliest cause") {
  CHECK(first(scan("device name = [NVIDIA GeForce RTX 4090]\nCouldn't allocate MR\n")) == "gpu-unsupported");
}

TEST_CASE("hosts in prefixes") {
  for (const char* line :
       {" 12: gpu7:1:2 [0] NCCL", "[1,3]<stdout>:gpu7:1:2 [3] x", "[2026-01-02 03:04:05] gpu7:1:2 [0] x",
        "[1.2] [gpu7:42 :0] ib_md.c:1", "Mar  4 10:22:31 gpu7 kernel: x", "2026-03-04T10:22:31+0000 gpu7 sh[1]: x",
        "gpu7: x", "[pod/gpu7/main] x"}) {
    CHECK(host_in(line) == "gpu7");
  }
  for (const char* line :
       {"[rank2]: x", "modprobe: x", "mlx5_core: x", "3: x", "[E ProcessGroupNCCL.cpp:563] x", "ibgda.cpp:3626: x"})
    CHECK(host_in(line).empty());
}

TEST_CASE("colour, progress bars and junk") {
  const std::string log =
      std::string("\0\xff\n", 3) +
      " 10%\r 20%\r\x1b[31mCouldn't \x1b[1mallocate MR\x1b[0m with error=93\x07\x1b]0;title\x07\r\n";
  const Match match = scan(log).matches.at(0);
  CHECK(match.line == 2);
  CHECK(match.text == errno_93 + std::string("?"));
}

TEST_CASE("a message inside a long line is found once, wherever a block ends") {
  for (const std::int64_t at :
       {124 * KiB - 9, 126 * KiB - 12, 126 * KiB - 6, 128 * KiB - 30, 128 * KiB - 9, 256 * KiB - 20}) {
    const Explanation explanation =
        scan(std::string(static_cast<std::size_t>(at), 'x') + errno_93 + std::string(300 * KiB, ' '));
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

}  // namespace gdr
