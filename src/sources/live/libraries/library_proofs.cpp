#include "checks/libraries/library_trials.hpp"
#include "checks/libraries/nccl/view.hpp"
#include "sources/live/libraries/workers.hpp"

namespace gdr {
namespace {

bool can_run_library(const Node& node, Feature library) {
  if (library == Feature::gdrcopy) return node.library(soname::gdrcopy).known();
  return node.library(soname::nccl).known() && !nccl_would_join_a_job(NcclSettings(node));
}

}  // namespace

LibraryProofs::LibraryProofs(Supervisor& supervisor, Recording& recording, LibraryTask task,
                             std::vector<Feature> libraries)
    : supervisor_(supervisor), recording_(recording), task_(std::move(task)), waiting_(std::move(libraries)) {
  std::erase_if(waiting_, [&](Feature library) { return !can_run_library(task_.node, library); });
  task_.job.decides_verdict = false;
  advance();
}

void LibraryProofs::advance() {
  if (running_ == Feature::nccl && !workers_.empty()) {
    relay_between_ranks();
    end_ranks();
  }
  if (std::ranges::any_of(workers_, [&](Supervisor::Id id) { return !supervisor_.ending(id); })) return;
  note_endings();
  workers_.clear();
  if (abandoned_ || supervisor_.time_left() <= Seconds(0)) waiting_.clear();
  if (!waiting_.empty()) start_next();
}

// One call may take most of the time that is left, so that a library which hangs leaves some to the next.
void LibraryProofs::start_next() {
  constexpr Seconds longest_transfer{5};
  running_ = waiting_.front();
  waiting_.erase(waiting_.begin());
  Job job = task_.job;
  job.patience = supervisor_.time_left() * 0.8;
  if (running_ == Feature::gdrcopy) {
    job.body = [this](Channel& channel) { run_gdrcopy(channel, task_); };
    workers_.push_back(supervisor_.start(job));
    return;
  }
  const Seconds longest_wait = std::min(longest_transfer, supervisor_.time_left() / 4);
  for (const std::size_t rank : {0U, 1U}) {
    job.body = [this, rank, longest_wait](Channel& channel) { run_nccl_rank(channel, task_, rank, longest_wait); };
    workers_.push_back(supervisor_.start(job));
  }
}

void LibraryProofs::relay_between_ranks() {
  for (const Supervisor::Id id : workers_) {
    for (const std::string& news : supervisor_.take_told(id)) {
      if (news == rank_news::failed) rank_failed_ = true;
      if (news == rank_news::failed || news == rank_news::compared) {
        resting_.push_back(id);
      } else {
        supervisor_.reply(workers_.at(1), news);
      }
    }
    if (supervisor_.ending(id)) rank_failed_ = true;
  }
}

// Without its peer a rank would wait for ever.
void LibraryProofs::end_ranks() {
  if (ranks_dismissed_ || (!rank_failed_ && resting_.size() < workers_.size())) return;
  ranks_dismissed_ = true;
  for (const Supervisor::Id id : workers_) {
    if (has(resting_, id)) {
      supervisor_.reply(id, "exit");
    } else {
      supervisor_.stop(id);
    }
  }
}

void LibraryProofs::note_endings() {
  for (const Supervisor::Id id : workers_) {
    const Ending& ending = *supervisor_.ending(id);
    abandoned_ = abandoned_ || ending.abandoned;
    if (running_ != Feature::nccl || !ending.interruption) continue;
    const NcclInterruption interruption{.call = ending.interruption->call,
                                        .crashed = ending.interruption->reason == Interruption::Reason::crash};
    const Recording::Question key{Kind::trial, library_key::nccl_interruption(task_.gpu.pci).text()};
    if (interruption.crashed || !recording_.answers.contains(key)) recording_.answers[key] = encode(interruption);
  }
}

}  // namespace gdr
