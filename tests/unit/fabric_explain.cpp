#include "catch.hpp"
#include "commands/explain/explain.hpp"

namespace gdr {
namespace {

NextStep step_after(const std::string& line) {
  LogScanner scanner;
  scanner.feed(line + "\n");
  return next_step(scanner.finish());
}

TEST_CASE("fabric: explain fills in the peer and the NIC that a log names") {
  const auto nccl_line = [](const char* peer, const char* nic) {
    return say(
        "gpu01:42:43 [0] transport/net_ib.cc:2453 NCCL WARN NET/IB: Got completion from peer {}<40000> with "
        "status=12 opcode=129 len=0 vendor err 129 (Recv) localGid ::ffff:192.0.2.1 remoteGids::ffff:192.0.2.9 "
        "hca {}",
        peer, nic);
  };
  CHECK(step_after(nccl_line("192.0.2.9", "mlx5_3")).command ==
        "gdr-doctor fabric --hosts gpu01,192.0.2.9 --timeout 120 --nic mlx5_3");
  CHECK(step_after(nccl_line("$(id)", "a;b")).command == "gdr-doctor fabric");

  const NextStep pods = step_after(
      "E0612 10:00:00.000000 77 worker_pool.cpp:281] Worker: Process failed for slice (opcode: 1, source_addr: "
      "0x7f0000000000, length: 65536, dest_addr: 139000000000000, local_nic: mlx5_0, peer_nic: 192.0.2.9:15995@mlx5_5, "
      "dest_rkey: 2105088, retry_cnt: 0): transport retry counter exceeded");
  CHECK(pods.command == "gdr-doctor fabric --hosts THIS_HOST,192.0.2.9 --timeout 120 --nic mlx5_0");
  CHECK(contains(pods.advice, "On 192.0.2.9, give --nic mlx5_5."));
}

}  // namespace
}  // namespace gdr
