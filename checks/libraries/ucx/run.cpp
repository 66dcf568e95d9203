// What the real UCX did under --prove ucx.
#include "checks/libraries/ucx/run.hpp"

#include "base/fields.hpp"

namespace gdr::ucx {
namespace {

using checks::RunResult;
using checks::SeenRun;

// Lanes read "rc_mlx5/mlx5_0:1", or "50% on rc_mlx5/mlx5_0:1/path0 and 50% on ...".
std::string transport_of(std::string_view lanes) {
  const Strings before_device = words(cut(lanes, '/').first);
  return before_device.empty() ? "" : before_device.back();
}

RunResult judge_choice(const SeenRun& run, const Log& log) {
  const std::string choice = say("{} on {}", log.protocol, log.lanes);
  if (run.summary.network == "tcp") {
    return run.without_gdr(UsesGdr::no, say("UCX chose TCP ({})", choice),
                           {"# UCX can use no RDMA port for GPU memory. This lists what it has, and what limits it:",
                            "ucx_info -d | grep -E 'Transport|Device|memory types'", "env | grep ^UCX_"});
  }
  if (!log.protocol.starts_with("zero-copy")) {
    return run.without_gdr(UsesGdr::no, say("UCX chose to copy ({})", choice),
                           {"# With this, UCX says so if it finds no route to GPU memory:",
                            held_back("export UCX_IB_GPU_DIRECT_RDMA=yes")});
  }
  if (!run.attempt.compared) return run.unfinished(choice);
  return run.with_answer({UsesGdr::yes, say("UCX moved GPU memory with GDR ({})", choice)});
}

}  // namespace

RunResult judge_run(SeenRun run) {
  if (!run.recorded(attempt_step) && !run.interruption()) return run.not_started();
  const auto log = decode<Log>(run.recorded(log_step).value_or(""));
  run.attempt = decode<LibraryAttempt>(run.recorded(attempt_step).value_or(""));
  run.summary = {.network = transport_of(log.lanes),
                 .nic = std::string(word_after(log.lanes, "/", ":/ ,")),
                 .error = run.attempt.compared ? "" : log.first_error,
                 .protocol = log.protocol};
  if (!log.first_error.empty()) {
    run.quoted_error = say("\"{}\"", log.first_error);
    run.evidence = {{"UCX's first error", log.first_error}};
  }

  if (run.attempt.wrong_bytes > 0) return run.wrong_bytes();
  if (run.recorded(memory_step) == "host") {
    return run.without_gdr(UsesGdr::no, "UCX took GPU memory for host memory",
                           {"# Its CUDA module is missing or does not load. This says why:",
                            "UCX_MODULE_LOG_LEVEL=debug UCX_LOG_LEVEL=debug ucx_info -d 2>&1 | grep -i cuda"});
  }
  if (run.attempt.failure.call == "ucp_mem_map") {
    return run.without_gdr(UsesGdr::no, "UCX could not register GPU memory, and " + run.what_stopped_it(),
                           {"# Try the other route:", held_back("export UCX_CUDA_COPY_DMABUF=no")});
  }
  if (!run.summary.network.empty()) return judge_choice(run, log);
  return {.obstacle =
              run.attempt.compared ? "this version does not say which protocol it chose" : run.what_stopped_it()};
}

// A table has a heading such as "| remote memory write by ucp_put* from cuda/GPU0 to cuda |", and then rows such as
// "| 8247..inf | zero-copy | rc_mlx5/mlx5_0:1 |".
void LogReader::read_line(std::string_view line) {
  constexpr std::size_t longest_error = 400;
  const std::string_view error = trim(text_after(line, "UCX  ERROR "));
  if (log_.first_error.empty()) log_.first_error = error.substr(0, longest_error);
  if (contains(line, " by ucp_")) in_table_of_writes_ = contains(line, "ucp_put") && contains(line, "from cuda");
  const Strings cells = split(cut(line, '|').second, "|");
  if (!in_table_of_writes_ || cells.size() < 3 || !contains(cells[0], "..inf") || !log_.protocol.empty()) return;
  log_.protocol = trim(replace_all(cells[1], "(?)", ""));
  log_.lanes = trim(cells[2]);
}

const Check run_check{
    .id = "jobs.ucx-run",
    .area = "ucx",
    .title = "The real UCX used GDR",
    .needs = {"driver.loaded"},
    .codes = {Code::job_without_gdr, Code::data_corrupt},
    .run = [](const Facts& facts, CheckResult& out) { checks::report_runs(facts, "ucx", out); },
};

}  // namespace gdr::ucx
