#include "sources/job/watch.hpp"

#include <poll.h>
#include <sys/resource.h>

#include "base/algorithms.hpp"
#include "os/job_runner.hpp"
#include "sources/job/inbox.hpp"
#include "sources/job/running_process.hpp"
#include "sources/job/watcher_file.hpp"

namespace gdr {
namespace {

constexpr Seconds tick{0.25};
// The job's calls have settled once none of a new kind has come for so long.
constexpr Seconds settling_time{5};
constexpr Seconds longest_between_searches{60};
constexpr const char* too_much_tls = "its libraries need more thread-local storage than a watched program can have";

class Listener {
 public:
  Listener(Inbox& inbox, int job, std::string why_unwatched)
      : inbox_(inbox), job_(job), why_unwatched_(std::move(why_unwatched)) {}

  void run(int job_ended, const std::function<void(const ObservedJob&)>& report) {
    while (!wait_for_end(job_ended)) {
      const Clock::time_point now = Clock::now();
      if (now - last_tick_ < tick) continue;
      last_tick_ = now;
      inbox_.retire_ended_processes();
      if (is_time_to_search(now)) search_for_unwatched();
      if (has_settled(now)) report(sighting(ObservedJob::Vantage::watched_so_far));
    }
    report(sighting(ObservedJob::Vantage::watched_to_the_end));
  }

 private:
  bool wait_for_end(int job_ended) {
    std::vector<pollfd> awaited{{.fd = job_ended, .events = POLLIN}};
    for (const int fd : inbox_.descriptors()) awaited.push_back({.fd = fd, .events = POLLIN});
    poll(awaited.data(), awaited.size(), static_cast<int>(tick / std::chrono::milliseconds(1)));
    inbox_.receive();
    return awaited[0].revents != 0;
  }

  // Often at first, and seldom in a long job.
  bool is_time_to_search(Clock::time_point now) {
    if (now - last_search_ < std::min<Seconds>((now - start_) / 4, longest_between_searches)) return false;
    last_search_ = now;
    return true;
  }

  // A process that has a GPU or a NIC open and has sent no table might make the others' answer untrue of the job.
  void search_for_unwatched() {
    const std::vector<int> with_devices = filter(process_tree(job_), has_devices_open);
    inbox_.receive();
    for (const int pid : with_devices) {
      if (unwatched_.contains(pid) || inbox_.has_heard_of(pid) || is_copy_of_parent(pid)) continue;
      unwatched_[pid] = inbox_.left_by_watcher().contains(pid) ? too_much_tls : why_process_is_unwatched(pid);
    }
  }

  bool has_settled(Clock::time_point now) {
    const std::uint64_t revision = inbox_.revision() + unwatched_.size();
    if (std::exchange(revision_, revision) != revision) changed_at_ = now;
    if (!changed_at_ || now - *changed_at_ < settling_time) return false;
    changed_at_.reset();
    return true;
  }

  ObservedJob sighting(ObservedJob::Vantage vantage) const {
    ObservedJob seen{.vantage = vantage, .processes = inbox_.processes(), .why_unwatched = why_unwatched_};
    if (seen.why_unwatched.empty() && !inbox_.left_by_watcher().empty()) seen.why_unwatched = too_much_tls;
    for (const auto& [pid, why] : unwatched_) {
      if (!inbox_.has_heard_of(pid)) seen.processes.push_back({.pid = pid, .why_unwatched = why});
    }
    return seen;
  }

  Inbox& inbox_;
  int job_;
  std::string why_unwatched_;
  std::map<int, std::string> unwatched_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point last_tick_ = start_;
  Clock::time_point last_search_ = start_;
  std::uint64_t revision_ = 0;
  std::optional<Clock::time_point> changed_at_;
};

// Each running process of the job takes a descriptor.
void allow_many_descriptors() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

void watch_command(const Strings& command, const Environment& environment,
                   const std::function<void(const ObservedJob&)>& report, Seconds patience, bool shares_output) {
  std::optional<Inbox> inbox(std::in_place);
  const std::string watcher_file = inbox->channel().empty() ? "" : place_watcher(environment);
  const bool is_watched = !watcher_file.empty();
  JobRunner runner(command, is_watched ? with_watcher(environment, watcher_file, inbox->channel()) : environment);
  runner.start_companion(shares_output, [&](int job_ended) {
    allow_many_descriptors();
    const std::string obstacle = is_watched ? why_unwatchable(command.front(), environment)
                                            : "the loader takes the watcher from no folder that this user can write";
    Listener(*inbox, runner.job(), obstacle).run(job_ended, report);
  });
  inbox.reset();
  runner.finish(patience);
}

}  // namespace gdr
