#include "checks/links/tested_link.hpp"

#include "base/phrases.hpp"
#include "checks/logs/meanings.hpp"
#include "commands/fabric/protocol/messages.hpp"

namespace gdr::fabric {
namespace {

std::string trouble_text(const Trouble& trouble) {
  using enum Trouble::Kind;
  switch (trouble.kind) {
    case call: return say("{} gave {}", trouble.call, trouble.detail);
    case completion: return say("{}, vendor error {:#x}", completion_text(trouble.number), trouble.vendor_error);
    case no_completion: return "no completion";
    case wrong_bytes: return say("{} of the bytes arrived wrong", trouble.number);
    case hang: return say("{} did not return", trouble.call);
    case crash: return say("a crash in {}: {}", trouble.call, trouble.detail);
  }
  return "";
}

}  // namespace

std::optional<Link> Link::find(const Run& run, std::size_t index) {
  const LinkRecord& record = run.records.links().at(index);
  const auto is_known = [&](Side side) {
    const std::optional<HostRecord>& host = run.records.hosts()[record.end(side).rank];
    return host && record.end(side).rail < host->rails.size();
  };
  if (!std::ranges::all_of(both_sides, is_known)) return std::nullopt;
  return Link(run, record);
}

std::size_t end_number(Rank rank, std::size_t rail) { return rank * most::list_items + rail; }

std::size_t Link::end_number(Side side) const {
  const LinkEnd& end = record_->end(side);
  return fabric::end_number(end.rank, end.rail);
}

std::string Link::name() const {
  const Strings& names = run_->names;
  return say("{} {} to {} {}", names[record_->from.rank], rail(Side::from).nic, names[record_->to.rank],
             rail(Side::to).nic);
}

std::string Link::failure_text() const {
  const Failure& failure = *record_->failure;
  const Transfer& transfer = failure.transfer;
  const std::string trouble = trouble_text(failure.trouble);
  if (failure.step <= Step::connect) return say("on {}, {}", run_->names[host(failure.side).rank], trouble);
  const std::string& sender = run_->names[host(transfer.sender).rank];
  if (failure.step == Step::time) return say("single messages passed; a stream from {}: {}", sender, trouble);
  const char* passed = transfer.gpu_memory ? "host memory passed; " : transfer.large ? "small messages passed; " : "";
  return say("{}{} of {} memory from {}: {}", passed,
             transfer.large ? size_text(Transfer::large_size) : say("{} bytes", Transfer::small_size),
             transfer.gpu_memory ? "GPU" : "host", sender, trouble);
}

}  // namespace gdr::fabric
