#include "base/numbers.hpp"
#include "commands/capture/stand_ins.hpp"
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
        "libcuda.so.1 -> /opt/redacted-1/cuda-12.8/stubs/libcuda.so");
  CHECK(redacted(Kind::library, "libibverbs.so.1", "/usr/lib64/libibverbs.so.1.14.44.0") ==
        "libibverbs.so.1 -> /usr/lib64/libibverbs.so.1.14.44.0");
}

TEST_CASE("redaction keeps no project's folder, wherever it is") {
  for (const std::string top : {"/opt", "/var/lib", "/usr/local", "/etc", "/run", "/dev/shm"}) {
    CHECK(redacted(Kind::library, "libnccl.so.2", top + "/moonshot/lib/libnccl.so.2") ==
          "libnccl.so.2 -> " + top + "/redacted-1/lib/libnccl.so.2");
  }
  CHECK(redacted(Kind::library, "libcuda.so.1", "/opt/moonshot-compat/libcuda.so.1") ==
        "libcuda.so.1 -> /opt/redacted-1-compat/libcuda.so.1");
  CHECK(redacted(Kind::trial, "k", "name=tried a,/srv/moonshot") == "k -> name=tried a,/redacted-1/redacted-2");
}

TEST_CASE("redaction makes no neighbouring GID look unused") {
  const std::string answer = AddressStandIns().in_text("fe80::200:ff:fe00:2 fe80::200:ff:fe00:3");
  CHECK(answer == "fe80::1111:1111:1111:1111 fe80::1111:1111:1111:1110");
}

TEST_CASE("redaction hides the whole of a program's name") {
  for (const std::string rest : {"", ",moonshot", ", moonshot"}) {
    CHECK(redacted(Kind::kernel_log, "k", "Xid 13, pid=7, name=..." + rest + ", Graphics Exception on GPC 0, TPC 1") ==
          "k -> Xid 13, pid=7, name=..., Graphics Exception on GPC 0, TPC 1");
  }
}

TEST_CASE("redaction changes no verdict, whatever the host is called") {
  const std::string line = GENERATE("", "mlx5_core 0000:19:00.0: poll_health:1: Fatal error 1 detected",
                                    "NVRM: Xid (PCI:0000:18:00): 79, GPU has fallen off the bus.");
  for (const char* host :
       {"core", "mlx5", "mlx5_0", "works", "code", "error", "Xid", "79", "nvidia", "bus.example.org"}) {
    CAPTURE(host, line);
    Capture capture{.recording = Healthy::recording()};
    capture.recording.answers[{Kind::file, "/proc/sys/kernel/hostname"}] = std::string(host);
    capture.recording.answers[{Kind::kernel_log, "/dev/kmsg"}] = line.empty() ? "9" : "9\n100 1 " + line;
    const Report replay = diagnose(redact(capture, "/root").recording, {});
    CHECK(answer_of(replay) == answer_of(diagnose(capture.recording, {})));
    CHECK(replay.facts->node.platform.host == "redacted-host");
  }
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
