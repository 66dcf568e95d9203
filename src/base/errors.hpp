#pragma once

#include <stdexcept>
#include <string>

namespace gdr {

enum class Exit { unknown = 2, usage = 64, bad_input = 65, cannot_write = 74 };

// Ends the program with a message and no report.
class Refusal : public std::runtime_error {
 public:
  Refusal(Exit status, const std::string& message) : std::runtime_error(message), status_(status) {}
  Exit status() const { return status_; }

 private:
  Exit status_;
};

}  // namespace gdr
