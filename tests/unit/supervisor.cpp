#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <latch>
#include <thread>

#include "supervised.hpp"

namespace gdr {
namespace {

using Reason = Interruption::Reason;

[[noreturn]] void hang() {
  while (true) pause();
}

}  // namespace

TEST_CASE_METHOD(Supervised, "supervisor: a worker's results are filed, and lines go both ways") {
  const auto id = supervisor.start({.body = [](Channel& channel) {
    const std::string first = channel.await();
    channel.tell(first + "+" + channel.await());
    channel.record({.step = Step::gpu_state, .gpu = "g"}, GpuState{.processes = 3});
  }});
  supervisor.reply(id, "one");
  supervisor.reply(id, "two");
  CHECK(wait_for(id).finished);
  CHECK(supervisor.take_told(id) == Strings{"one+two"});
  CHECK(trials().gpu("g").state.processes == 3);
  CHECK(trials().interruptions.empty());
}

TEST_CASE_METHOD(Supervised, "supervisor: a hang is named by its call and NIC, and loses nothing before it") {
  const Task other_nic = [] {};
  const Ending ending = run({.body =
                                 [&](Channel& channel) {
                                   channel.record({.step = Step::cuda, .gpu = "g"}, CudaTrial{.started = true});
                                   const Task stuck_nic = [&] {
                                     channel.announce("ibv_close_device", "mlx5_1");
                                     hang();
                                   };
                                   channel.side_by_side({other_nic, stuck_nic, other_nic});
                                 },
                             .patience = Seconds(1.5),
                             .gpu = "g"});
  CHECK(!ending.finished);
  const Interruption interruption = only_interruption();
  CHECK(interruption.reason == Reason::timeout);
  CHECK(Strings{interruption.gpu, interruption.nic, interruption.call} == Strings{"g", "mlx5_1", "ibv_close_device"});
  CHECK(trials().gpu("g").cuda.started);
}

TEST_CASE_METHOD(Supervised, "supervisor: a worker that is slow to start is not held to the patience for a call") {
  const auto slow_start = [](Channel&) { std::this_thread::sleep_for(Seconds(0.1)); };
  CHECK(run({.body = slow_start, .patience = Seconds(0.01)}).finished);
  CHECK(trials().interruptions.empty());
}

TEST_CASE_METHOD(Supervised, "supervisor: a crash is laid to the thread that it struck") {
  run({.body = [](Channel& channel) {
    std::latch first_announced(1);
    std::latch second_announced(1);
    std::latch third_announced(1);
    const auto bystander = [&](std::latch& announced) {
      channel.announce("ibv_reg_mr", "mlx5_0");
      announced.count_down();
      hang();
    };
    const Task earlier = [&] { bystander(first_announced); };
    const Task culprit = [&] {
      first_announced.wait();
      channel.announce("ibv_create_qp", "mlx5_1");
      second_announced.count_down();
      third_announced.wait();
      (void)raise(SIGSEGV);
    };
    const Task later = [&] {
      second_announced.wait();
      bystander(third_announced);
    };
    channel.side_by_side({earlier, culprit, later});
  }});
  const Interruption interruption = only_interruption();
  CHECK(interruption.reason == Reason::crash);
  CHECK(Strings{interruption.nic, interruption.call} == Strings{"mlx5_1", "ibv_create_qp"});
  CHECK(interruption.detail.starts_with("signal 11"));
}

TEST_CASE_METHOD(Supervised, "supervisor: our own failure is not a driver's crash") {
  Task failure;
  std::string detail;
  SECTION("an exception") {
    failure = [] { throw std::runtime_error("no room"); };
    detail = "no room";
  }
  SECTION("a crash after the call has returned") {
    failure = [] {
      Channel::note_return();
      std::abort();
    };
    detail = "signal 6";
  }
  SECTION("the out-of-memory killer") {
    failure = [] { (void)raise(SIGKILL); };
    detail = "signal 9";
  }
  run({.body = [&](Channel& channel) {
    channel.announce("cuInit");
    failure();
  }});
  CHECK(only_interruption().reason == Reason::own_failure);
  CHECK(only_interruption().detail.starts_with(detail));
}

TEST_CASE_METHOD(Supervised, "supervisor: a worker that cannot be started has ended at once") {
  rlimit files{};
  REQUIRE(getrlimit(RLIMIT_NOFILE, &files) == 0);
  const rlimit none{.rlim_cur = 0, .rlim_max = files.rlim_max};
  REQUIRE(setrlimit(RLIMIT_NOFILE, &none) == 0);
  const auto id = supervisor.start({.body = [](Channel&) {}});
  REQUIRE(setrlimit(RLIMIT_NOFILE, &files) == 0);
  CHECK(supervisor.ending(id) != nullptr);
  CHECK(!supervisor.has_workers());
  CHECK(only_interruption().reason == Reason::own_failure);
  CHECK(contains(only_interruption().detail, "EMFILE"));
}

TEST_CASE_METHOD(Supervised, "supervisor: a read that crashes is not tried again") {
  const Ending ending = run({.body = [](Channel& channel) {
    channel.announce_question(Kind::file, "/sys/bad");
    (void)raise(SIGBUS);
  }});
  CHECK(ending.open_question == Recording::Question{Kind::file, "/sys/bad"});
  CHECK(recording.ask(Kind::file, "/sys/bad").gap() == Gap::malformed);
}

TEST_CASE_METHOD(Supervised, "supervisor: one worker has the turn, and its death passes it on") {
  const auto body = [](Channel& channel) {
    const Release turn = channel.take_turn();
    channel.tell("mine");
    hang();
  };
  const auto first = supervisor.start({.body = body});
  REQUIRE(wait_until_told(first) == "mine");
  const auto second = supervisor.start({.body = body});
  for (int round = 0; round < 20; ++round) supervisor.wait();
  CHECK(supervisor.take_told(second).empty());
  supervisor.stop(first);
  CHECK(wait_until_told(second) == "mine");
  supervisor.stop(second);
  CHECK(!wait_for(second).interruption);
  CHECK(trials().interruptions.empty());
}

TEST_CASE_METHOD(Supervised, "supervisor: only background work runs at a lower priority") {
  const auto niceness_of = [&](Job job) {
    job.body = [](Channel& channel) { channel.tell(std::to_string(getpriority(PRIO_PROCESS, 0))); };
    return std::stoi(wait_until_told(supervisor.start(std::move(job))));
  };
  const int ours = getpriority(PRIO_PROCESS, 0);
  CHECK(niceness_of({.decides_verdict = false}) == ours);
  CHECK(niceness_of({.priority = Priority::background}) == std::min(ours + 5, 19));
}

TEST_CASE("supervisor: the deadline ends a worker that has no limit of its own") {
  const Examination examination{.policy = {.timeout = 0.2}, .start = Clock::now()};
  Recording recording;
  Supervisor supervisor(recording, examination);
  const auto id = supervisor.start({.body = [](Channel&) { hang(); }});
  while (supervisor.has_workers()) supervisor.wait();
  CHECK(supervisor.ending(id)->interruption->reason == Reason::timeout);
}

TEST_CASE("supervisor: a child is not signalled once it is reaped") {
  const pid_t pid = fork();
  if (pid == 0) hang();
  REQUIRE(pid > 0);
  Child child(pid);
  CHECK(!child.reap());
  CHECK(child.kill());
  while (!child.reap()) usleep(1000);
  CHECK(child.was_stopped_from_outside());
  errno = 0;
  const bool signalled = child.kill();
  const int error = errno;
  CHECK(!signalled);
  CHECK(error == 0);  // kill(2) would have set ESRCH
}

}  // namespace gdr
