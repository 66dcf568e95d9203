#include <sys/stat.h>

#include <fstream>

#include "os/workers/gpu_lock.hpp"
#include "supervised.hpp"

namespace gdr {
namespace {

using State = GpuLock::State;

// Other runs are worker processes here, since a record lock does not keep a process from itself.
struct LockFolder : Supervised {
  std::string folder = "/tmp/gdr-lock-XXXXXX";

  LockFolder() { REQUIRE(mkdtemp(folder.data()) != nullptr); }
  ~LockFolder() {
    for (const char* gpu : {"a", "b"}) unlink(say("{}/{}.lock", folder, gpu).c_str());
    rmdir(folder.c_str());
  }

  Supervisor::Id start_other_run(const std::string& gpu) {
    const auto id = supervisor.start({.body = [&](Channel& channel) {
      GpuLock lock(gpu, folder);
      channel.tell(lock.try_acquire() == State::acquired ? "acquired" : "refused");
      channel.await();
    }});
    REQUIRE(wait_until_told(id) == "acquired");
    return id;
  }

  // The run ends, and its worker lives on.
  Supervisor::Id leave_orphan(const std::string& gpu) {
    GpuLock lock(gpu, folder);
    REQUIRE(lock.try_acquire() == State::acquired);
    const auto id = supervisor.start({.body =
                                          [](Channel& channel) {
                                            channel.tell("running");
                                            channel.await();
                                          },
                                      .lock = lock.for_workers()});
    REQUIRE(wait_until_told(id) == "running");
    return id;
  }

  void end(Supervisor::Id id) {
    supervisor.reply(id, "");
    wait_for(id);
  }
};

}  // namespace

TEST_CASE_METHOD(LockFolder, "lock: another run holds its own GPU, until it ends") {
  const auto other = start_other_run("a");
  GpuLock lock("a", folder);
  LockWait wait(lock, "a");
  CHECK(lock.try_acquire() == State::held_by_run);
  CHECK(wait.poll(supervisor) == LockWait::Result::waiting);
  CHECK(GpuLock("b", folder).try_acquire() == State::acquired);
  end(other);
  CHECK(wait.poll(supervisor) == LockWait::Result::acquired);
  CHECK(trials().interruptions.empty());
}

TEST_CASE_METHOD(LockFolder, "lock: the wait ends while there is still time to report it") {
  start_other_run("a");
  const Examination nearly_over{.start = Clock::now() - std::chrono::seconds(19)};
  Supervisor late(recording, nearly_over);
  GpuLock lock("a", folder);
  CHECK(LockWait(lock, "a").poll(late) == LockWait::Result::given_up);
  CHECK(only_interruption().reason == Interruption::Reason::in_progress);
}

TEST_CASE_METHOD(LockFolder, "lock: a worker that outlives its run is an orphan, and stuck after a minute") {
  const auto orphan = leave_orphan("a");
  GpuLock lock("a", folder);
  CHECK(lock.try_acquire() == State::held_by_orphan);
  CHECK(lock.orphan_age() < Seconds(60));

  std::int64_t mark = 0;
  std::ifstream(lock.path()) >> mark;
  std::ofstream(lock.path()) << mark - 60 << "\n";
  CHECK(LockWait(lock, "a").poll(supervisor) == LockWait::Result::given_up);
  CHECK(only_interruption().reason == Interruption::Reason::stuck);

  end(orphan);
  CHECK(lock.try_acquire() == State::acquired);
  CHECK(lock.orphan_age() == Seconds(0));
}

TEST_CASE_METHOD(LockFolder, "lock: other users cannot take it, and there is none where it cannot be written") {
  const GpuLock lock("a", folder);
  struct stat file{};
  REQUIRE(stat(lock.path().c_str(), &file) == 0);
  CHECK((file.st_mode & 0077) == 0);

  GpuLock nowhere("a", folder + "/no/such/folder");
  CHECK(nowhere.try_acquire() == State::acquired);
  CHECK(nowhere.for_workers() == -1);
}

}  // namespace gdr
