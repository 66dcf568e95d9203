#pragma once

#include "checks/libraries/measurement.hpp"
#include "checks/libraries/ucx/ucx.hpp"

// --prove ucx: what is recorded of a run, and how it is judged.
namespace gdr::ucx {

constexpr std::string_view attempt_step = "ucx-attempt";
constexpr std::string_view memory_step = "ucx-memory";  // "gpu" or "host": what it took the GPU's buffer for
constexpr std::string_view log_step = "ucx-log";

// What UCX's table says of the largest writes from GPU memory to GPU memory. What it does not say is empty.
struct Log {
  std::string protocol;  // such as zero-copy
  std::string lanes;     // such as rc_mlx5/mlx5_0:1
  std::string first_error;

  void fields(auto visit) {
    visit("protocol", protocol);
    visit("lanes", lanes);
    visit("first-error", first_error);
  }
};

// Reads what UCX prints with UCX_PROTO_INFO=y.
class LogReader {
 public:
  void read_line(std::string_view line);
  const Log& log() const { return log_; }

 private:
  Log log_;
  bool in_table_of_writes_ = false;
};

// Writes GPU memory from one UCX worker to another, through one port, and compares it.
[[noreturn]] void run_transfer(Channel& channel, const LibraryTask& task);

checks::RunResult judge_run(checks::SeenRun run);
extern const Check run_check;

}  // namespace gdr::ucx
