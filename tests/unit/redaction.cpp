#include "gdr/base/numbers.hpp"
#include "healthy.hpp"

namespace gdr {
namespace {

// The answer after redaction, on a healthy node named gpu-a07 whose capture alice makes under sudo.
std::string redacted(Kind kind, const std::string& key, const std::string& answer) {
  Capture capture{.recording = Healthy::recording()};
  std::erase_if(capture.recording.answers, [&](const auto& entry) { return entry.first.first == kind; });
  capture.recording.answers[{Kind::file, "/proc/sys/kernel/hostname"}] = std::string("gpu-a07.example.org");
  capture.recording.answers[{kind, key}] = answer;
  for (const auto& [question, result] : redact(capture, "/root", {"root", "alice"}).recording.answers) {
    if (question.first == kind) return question.second + " -> " + *result;
  }
  return "";
}

TEST_CASE("redaction keeps of a user's path only the common names") {
  CHECK(redacted(Kind::library, "libnccl.so.2", "/lustre/bob/bob_runs/lib/python3.11/libnccl.so.2.28.3") ==
        "libnccl.so.2 -> /redacted-1/redacted-2/redacted-3/lib/python3.11/libnccl.so.2.28.3");
  CHECK(redacted(Kind::library, "libcuda.so.1", "/opt/alice_tools/cuda-12.8/stubs/libcuda.so") ==
        "libcuda.so.1 -> /opt/redacted-user_tools/cuda-12.8/stubs/libcuda.so");
  CHECK(redacted(Kind::library, "libibverbs.so.1", "/usr/lib64/libibverbs.so.1.14.44.0") ==
        "libibverbs.so.1 -> /usr/lib64/libibverbs.so.1.14.44.0");
}

TEST_CASE("redaction gives a relative path, and the key that it leads to, stand-ins") {
  CHECK(redacted(Kind::settings, "/scratch/alice/my.conf", "NCCL_TOPO_FILE=alice_runs/topo.xml") ==
        "/redacted-1/redacted-2/redacted-3 -> NCCL_TOPO_FILE=redacted-4/redacted-5");
}

TEST_CASE("redaction drops the words of a comment, and keeps what NCCL trips over") {
  CHECK(redacted(Kind::settings, "/etc/nccl.conf", "NCCL_NET_GDR_LEVEL=SYS # ask alice\r\nNCCL_IB_HCA==mlx5_0:1") ==
        "/etc/nccl.conf -> NCCL_NET_GDR_LEVEL=SYS # comment\r\nNCCL_IB_HCA==mlx5_0:1");
}

TEST_CASE("redaction keeps addresses in their subnet") {
  const std::string lines = redacted(Kind::kernel_log, "k", "10.1.2.3<77> 10.1.2.131:5 on gpu-a07:42");
  CHECK_FALSE(contains(lines, "10.1.2"));
  CHECK(lines.ends_with(" on redacted-host:42"));
  const Version numbers = numbers_in(lines);
  CHECK(std::equal(numbers.begin(), numbers.begin() + 3, numbers.begin() + 5));
  CHECK((numbers[3] ^ numbers[8]) >= 128);
}

TEST_CASE("redaction leaves PCI addresses and versions alone") {
  const std::string line =
      "mlx5_core 0000:19:00.0: firmware 28.39.1002, VBIOS 96.00.74.00.01, Xid (PCI:0000:18:00): 79";
  CHECK(redacted(Kind::kernel_log, "k", line) == "k -> " + line);
}

}  // namespace
}  // namespace gdr
