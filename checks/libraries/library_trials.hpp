#pragma once

#include <array>
#include <map>

#include "checks/proof/call_result.hpp"
#include "checks/proof/trial_key.hpp"
#include "gdr/log_facts.hpp"
#include "gdr/recording.hpp"

// What the job's own libraries answered when they were loaded or run.
namespace gdr {

// What NCCL's log says that it did. What it does not say is empty.
struct NcclLog {
  std::string network;  // such as IB or Socket
  std::string device;
  std::optional<bool> device_has_gdr;  // before any distance is considered
  std::optional<bool> sends_by_gdr;
  std::optional<bool> receives_by_gdr;
  bool found_no_network = false;
  bool registration_refused = false;
  std::string first_error;

  void fields(auto visit) {
    visit("network", network);
    visit("device", device);
    visit("device-has-gdr", device_has_gdr);
    visit("sends-by-gdr", sends_by_gdr);
    visit("receives-by-gdr", receives_by_gdr);
    visit("found-no-network", found_no_network);
    visit("registration-refused", registration_refused);
    visit("first-error", first_error);
  }
};

// Reads the log of one rank, written with NCCL_DEBUG=INFO.
class NcclLogReader {
 public:
  void read_line(std::string_view line);
  NcclLog log() const;

 private:
  LoggedProcess process_;
  std::string first_error_;
  bool registration_refused_ = false;
};

// How far one process got with a library.
struct LibraryAttempt {
  bool has_context = false;  // of CUDA, before the library is loaded
  CallResult failure;
  bool compared = false;
  std::int64_t wrong_bytes = 0;

  void fields(auto visit) {
    visit("has-context", has_context);
    failure.fields(visit);
    visit("compared", compared);
    visit("wrong-bytes", wrong_bytes);
  }
};

// The call in which a rank crashed or hung.
struct NcclInterruption {
  std::string call;
  bool crashed = false;

  void fields(auto visit) {
    visit("call", call);
    visit("crashed", crashed);
  }
};

struct NcclRank {
  LibraryAttempt attempt;
  NcclLog log;
};

struct NcclTrial {
  std::array<NcclRank, 2> ranks;
  std::optional<NcclInterruption> interruption;
};

struct LibraryTrials {
  // Each is empty where the library was not asked.
  std::string nccl_version;
  std::string ucx_version;
  std::optional<std::string> aws_plugin_version;  // an empty text: NCCL's plugin is not aws-ofi-nccl

  // By the GPU's PCI address.
  std::map<std::string, NcclTrial, std::less<>> nccl;
  std::map<std::string, LibraryAttempt, std::less<>> gdrcopy;
};

LibraryTrials read_library_trials(const Recording& recording);

// The keys under which the libraries' workers record.
namespace library_key {
TrialKey nccl_version();
TrialKey ucx_version();
TrialKey aws_plugin_version();
TrialKey nccl_attempt(std::string_view gpu, std::size_t rank);
TrialKey nccl_log(std::string_view gpu, std::size_t rank);
TrialKey nccl_interruption(std::string_view gpu);
TrialKey gdrcopy(std::string_view gpu);
}  // namespace library_key

}  // namespace gdr
