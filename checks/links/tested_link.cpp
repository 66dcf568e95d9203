#include "checks/links/tested_link.hpp"

#include "base/phrases.hpp"
#include "checks/logs/meanings.hpp"

namespace gdr::fabric {
namespace {

std::string trouble_text(const Failure& failure) {
  const Attempt& attempt = failure.attempt;
  if (failure.hung()) return say("{} did not return", failure.interruption->call);
  if (failure.interruption) return say("a crash in {}: {}", failure.interruption->call, failure.interruption->detail);
  if (attempt.wrong_bytes > 0) return say("{} of the bytes arrived wrong", attempt.wrong_bytes);
  if (attempt.stalled) return "no completion";
  if (!attempt.wc_status) return say("{} gave {}", attempt.result.call, attempt.result.text());
  return say("{}, vendor error {:#x}", completion_text(*attempt.wc_status), attempt.vendor_error.value_or(0));
}

}  // namespace

std::string TestedLink::name() const {
  using enum LinkSide;
  return say("{} {} to {} {}", host_name(from), rail(from).nic, host_name(to), rail(to).nic);
}

std::string TestedLink::failure_text() const {
  const Failure& failure = *record_->failure;
  const TestMessage& transfer = failure.transfer;
  const std::string trouble = trouble_text(failure);
  if (failure.step <= LinkStep::connect) return say("on {}, {}", host_name(failure.side), trouble);
  const std::string& sender = host_name(transfer.sender);
  if (failure.step == LinkStep::time) return say("single messages passed; a stream from {}: {}", sender, trouble);
  const char* passed = transfer.gpu_memory ? "host memory passed; " : transfer.large ? "small messages passed; " : "";
  return say("{}{} of {} memory from {}: {}", passed,
             transfer.large ? size_text(TestMessage::large_size) : say("{} bytes", TestMessage::small_size),
             transfer.gpu_memory ? "GPU" : "host", sender, trouble);
}

}  // namespace gdr::fabric
