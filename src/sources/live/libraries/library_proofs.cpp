#include "base/fields.hpp"
#include "os/drivers/driver_library.hpp"
#include "sources/live/libraries/libraries.hpp"

namespace gdr {
namespace {

bool can_run(const Library& library, const Node& node) {
  const bool is_unsafe = library.proof.is_unsafe && library.proof.is_unsafe(node);
  return node.library(library.soname).known() && !is_unsafe;
}

std::vector<const Library*> unversioned_libraries(const Node& node) {
  return filter(libraries(),
                [&](const Library* library) { return library->hides_version && library->hides_version(node); });
}

}  // namespace

bool has_unversioned_libraries(const Node& node) { return !unversioned_libraries(node).empty(); }

void ask_library_versions(Channel& channel, const Node& node) {
  for (const Library* library : unversioned_libraries(node)) {
    try {
      library->ask_version(channel, node);
    } catch (const CallFailed&) {
      continue;  // a library that cannot be loaded is judged as one that is not installed
    }
  }
}

LibraryProofs::LibraryProofs(Supervisor& supervisor, Recording& recording, LibraryTask task, const Strings& names)
    : supervisor_(supervisor), recording_(recording), task_(std::move(task)) {
  for (const Library* library : collect(names, find_library)) {
    if (can_run(*library, task_.node)) add_once(waiting_, library);
  }
  task_.job.decides_verdict = false;
  advance();
}

void LibraryProofs::advance() {
  if (workers_.size() > 1) {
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
  resting_.clear();
  rank_failed_ = false;
  ranks_dismissed_ = false;
  task_.longest_wait = std::min(longest_transfer, supervisor_.time_left() / 4);
  for (task_.rank = 0; task_.rank < running_->proof.ranks; ++task_.rank) {
    job.body = [run = running_->proof.run, task = task_](Channel& channel) { run(channel, task); };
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
    if (!ending.interruption) continue;
    const LibraryInterruption interruption{.call = ending.interruption->call,
                                           .crashed = ending.interruption->reason == Interruption::Reason::crash};
    const std::string step = say("{}-interruption", running_->name);
    const Recording::Question key{Kind::trial, library_key(step, task_.gpu.pci).text()};
    if (interruption.crashed || !recording_.answers.contains(key)) recording_.answers[key] = encode(interruption);
  }
}

}  // namespace gdr
