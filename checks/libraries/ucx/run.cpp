// What the real UCX did under --prove ucx.
#include "checks/libraries/ucx/run.hpp"

#include "base/fields.hpp"
#include "checks/libraries/measurement.hpp"

namespace gdr::ucx {
namespace {

using checks::RunResult;

// One GPU's run, beside what was predicted for it.
class UcxRunJudge {
 public:
  UcxRunJudge(const Facts& facts, const Gpu& gpu, const GdrUse& predicted)
      : facts_(facts),
        gpu_(gpu),
        predicted_(predicted),
        attempt_(decode<LibraryAttempt>(recorded(attempt_step))),
        log_(decode<Log>(recorded(log_step))),
        transport_(transport_of(log_.lanes)) {}

  RunResult judge() {
    if (recorded(attempt_step).empty() && recorded("ucx-interruption").empty())
      return {.obstacle = checks::why_not_started(facts_, "ucx", gpu_)};
    const auto use = what_it_did();
    if (!use)
      return {.obstacle = attempt_.compared ? "this version does not say which protocol it chose" : what_stopped_it()};
    const LibraryRun run{.gpu = gpu_.pci,
                         .uses_gdr = use->uses_gdr,
                         .network = transport_,
                         .nic = device(),
                         .error = attempt_.compared ? "" : log_.first_error,
                         .protocol = log_.protocol};
    return {.use = *use, .run = run, .findings = findings_};
  }

 private:
  std::string recorded(std::string_view step) const {
    return facts_.trials.libraries.find(step, gpu_.pci).value_or("");
  }

  // Lanes read "rc_mlx5/mlx5_0:1", or "50% on rc_mlx5/mlx5_0:1/path0 and 50% on ...".
  static std::string transport_of(std::string_view lanes) {
    const Strings before_device = words(cut(lanes, '/').first);
    return before_device.empty() ? "" : before_device.back();
  }
  std::string device() const {
    const std::string_view rest = cut(log_.lanes, '/').second;
    return std::string(rest.substr(0, rest.find_first_of(":/ ,")));
  }

  std::optional<GdrUse> what_it_did() {
    if (attempt_.wrong_bytes > 0) return wrong_bytes();
    if (recorded(memory_step) == "host") {
      return without_gdr("UCX took GPU memory for host memory",
                         {"# Its CUDA module is missing or does not load. This says why:",
                          "UCX_MODULE_LOG_LEVEL=debug UCX_LOG_LEVEL=debug ucx_info -d 2>&1 | grep -i cuda"});
    }
    if (attempt_.failure.call == "ucp_mem_map") {
      return without_gdr("UCX could not register GPU memory, and " + what_stopped_it(),
                         {"# Try the other route:", held_back("export UCX_CUDA_COPY_DMABUF=no")});
    }
    if (transport_.empty()) return std::nullopt;
    const std::string choice = say("{} on {}", log_.protocol, log_.lanes);
    if (transport_ == "tcp") {
      return without_gdr(say("UCX chose TCP ({})", choice),
                         {"# UCX can use no RDMA port for GPU memory. This lists what it has, and what limits it:",
                          "ucx_info -d | grep -E 'Transport|Device|memory types'", "env | grep ^UCX_"});
    }
    if (!log_.protocol.starts_with("zero-copy")) {
      return without_gdr(say("UCX chose to copy ({})", choice),
                         {"# With this, UCX says so if it finds no route to GPU memory:",
                          held_back("export UCX_IB_GPU_DIRECT_RDMA=yes")});
    }
    if (attempt_.compared) return GdrUse{UsesGdr::yes, say("UCX moved GPU memory with GDR ({})", choice)};
    return checks::seen_unfinished(say("UCX chose {}, and then {}", choice, what_stopped_it()), predicted_);
  }

  std::string what_stopped_it() const {
    const auto interruption = decode<LibraryInterruption>(recorded("ucx-interruption"));
    if (interruption.crashed) return say("it crashed in {}", interruption.call);
    if (!log_.first_error.empty()) return say("it said \"{}\"", log_.first_error);
    if (attempt_.failure.failed()) return say("{} failed with {}", attempt_.failure.call, attempt_.failure.text());
    return say("{} did not finish in time", interruption.call.empty() ? "the transfer" : interruption.call);
  }

  Finding finding(Code code, Status status, const std::string& message) const {
    Finding result{.code = code, .status = status, .subjects = {gpu_.pci}, .message = message};
    result.evidence = {{soname, facts_.node.library(soname).value_or("")}};
    if (!log_.first_error.empty()) result.evidence.push_back({"UCX's first error", log_.first_error});
    return result;
  }

  GdrUse without_gdr(const std::string& deed, const Strings& steps) {
    const GdrUse seen{.uses_gdr = UsesGdr::no, .reason = deed, .way_round = steps};
    const Finding unexplained = finding(Code::job_without_gdr, Status::warn, "");
    return checks::seen_without_gdr(facts_, seen, predicted_, unexplained, findings_);
  }

  GdrUse wrong_bytes() {
    findings_.push_back(finding(Code::data_corrupt, Status::fail, "UCX reported success, and delivered wrong bytes."));
    findings_.back().evidence.push_back({"wrong bytes", std::to_string(attempt_.wrong_bytes)});
    return {UsesGdr::no, "UCX delivered wrong bytes", {Code::data_corrupt}};
  }

  const Facts& facts_;
  const Gpu& gpu_;
  const GdrUse& predicted_;
  LibraryAttempt attempt_;
  Log log_;
  std::string transport_;
  std::vector<Finding> findings_;
};

}  // namespace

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

Consumer measure_runs(const Facts& facts, const std::vector<GdrUse>& predictions) {
  return checks::measure(facts, "UCX", predictions, [&](const Gpu& gpu, const GdrUse& predicted) {
    return UcxRunJudge(facts, gpu, predicted).judge();
  });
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
