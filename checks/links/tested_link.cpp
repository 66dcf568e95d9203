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

std::optional<TestedLink> TestedLink::find(const Run& run, std::size_t index) {
  const LinkRecord& record = run.records.links().at(index);
  const auto is_known = [&](LinkSide side) {
    const std::optional<HostRecord>& host = run.records.hosts()[record.end(side).rank];
    return host && record.end(side).rail < host->rails.size();
  };
  if (!std::ranges::all_of(both_sides, is_known)) return std::nullopt;
  return TestedLink(run, record);
}

std::size_t end_number(Rank rank, std::size_t rail) { return rank * most::list_items + rail; }

std::size_t TestedLink::end_number(LinkSide side) const {
  const LinkEnd& end = record_->end(side);
  return fabric::end_number(end.rank, end.rail);
}

std::string TestedLink::name() const {
  const Strings& names = run_->names;
  return say("{} {} to {} {}", names[record_->from.rank], rail(LinkSide::from).nic, names[record_->to.rank],
             rail(LinkSide::to).nic);
}

std::string TestedLink::failure_text() const {
  const Failure& failure = *record_->failure;
  const TestMessage& transfer = failure.transfer;
  const std::string trouble = trouble_text(failure);
  if (failure.step <= LinkStep::connect) return say("on {}, {}", run_->names[host(failure.side).rank], trouble);
  const std::string& sender = run_->names[host(transfer.sender).rank];
  if (failure.step == LinkStep::time) return say("single messages passed; a stream from {}: {}", sender, trouble);
  const char* passed = transfer.gpu_memory ? "host memory passed; " : transfer.large ? "small messages passed; " : "";
  return say("{}{} of {} memory from {}: {}", passed,
             transfer.large ? size_text(TestMessage::large_size) : say("{} bytes", TestMessage::small_size),
             transfer.gpu_memory ? "GPU" : "host", sender, trouble);
}

}  // namespace gdr::fabric
