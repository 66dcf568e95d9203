#pragma once

#include "checks/plan/plan.hpp"
#include "os/workers/supervisor.hpp"

// Loads and runs the libraries that jobs bring. All of it needs a Node from after the software pass.
namespace gdr {

// Some installed library must be asked for its version.
bool has_unversioned_libraries(const Node& node);
// The body of a worker that records those versions.
void ask_library_versions(Channel& channel, const Node& node);

// A GPU on which to run libraries, and the rules under which their workers run.
struct LibraryTask {
  const Node& node;
  const Gpu& gpu;
  std::string instance;  // of MIG, or empty
  Nics nics;             // the usable ones
  Job job;               // the user, the lock and the GPU; without a body
  std::size_t rank = 0;
  Seconds longest_wait{};  // for a transfer
};

// What one of several ranks tells its parent. It exits when the parent replies. The parent hands anything else that it
// tells to the second rank.
namespace rank_news {
constexpr std::string_view compared = "compared";
constexpr std::string_view failed = "failed";
}  // namespace rank_news

// Runs each library of --prove on one GPU, one after the other.
class LibraryProofs {
 public:
  LibraryProofs(Supervisor& supervisor, Recording& recording, LibraryTask task, const Strings& names);
  LibraryProofs(const LibraryProofs&) = delete;
  LibraryProofs& operator=(const LibraryProofs&) = delete;

  // Call it after each Supervisor::wait, until `done`.
  void advance();
  bool done() const { return workers_.empty() && waiting_.empty(); }
  // A worker was killed and did not die, so it still holds the lock.
  bool abandoned() const { return abandoned_; }

 private:
  void start_next();
  void relay_between_ranks();
  void end_ranks();
  void note_endings();

  Supervisor& supervisor_;
  Recording& recording_;
  LibraryTask task_;
  std::vector<const Library*> waiting_;
  const Library* running_ = nullptr;
  std::vector<Supervisor::Id> workers_;
  std::vector<Supervisor::Id> resting_;  // the ranks that have a result, and wait for the parent's reply
  bool rank_failed_ = false;
  bool ranks_dismissed_ = false;
  bool abandoned_ = false;
};

}  // namespace gdr
