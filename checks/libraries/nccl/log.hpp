#pragma once

#include "gdr/log_facts.hpp"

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

}  // namespace gdr
