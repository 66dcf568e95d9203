#pragma once

#include <chrono>
#include <functional>

#include "base/environment.hpp"
#include "gdr/policy.hpp"
#include "gdr/recording.hpp"

// All that touches the machine.
namespace gdr {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

// The process whose variables, limits and libraries are judged.
struct JudgedProcess {
  Environment environment;
  int pid = 0;  // 0 for this one
};

struct Examination {
  const Source* source = &live_node;
  std::string root;  // the folder that stands for /; empty for this process's own
  JudgedProcess process;
  Policy policy;
  Clock::time_point start;                           // policy.timeout counts from here
  std::function<void(const std::string&)> progress;  // called now and then with what is being waited for
  bool use_gpus = true;  // without it no GPU is locked or probed, and the NICs are tried alone
};

// Observes and, in a live run, proves. Only child processes touch the machine, so it returns in time.
Recording examine(const Examination& examination);

std::string own_host_name();

// Undoes what a caller may have left: closed descriptors, ignored or blocked signals.
void normalise_process();
// Brings that back, for a child that is about to run the user's command.
void restore_inherited_state();

// Ends the process with the message and the status, unless it is destroyed before the deadline.
class Watchdog {
 public:
  Watchdog(Seconds limit, int status, const std::string& message);
  ~Watchdog();
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;

 private:
  std::vector<void*> timers_;
};

// These take "-" for standard input, and throw a Refusal that names the file.
void read_pieces(const std::string& path, const std::function<void(std::string_view)>& take);
std::string read_input(const std::string& path, std::int64_t limit);
// For a file that was read and proved to be no input, but this command's earlier output.
void allow_replacing(const std::string& path);

// A regular file is replaced atomically; a device or a mount point is written in place. Empty or "-" is standard
// output. Throws a Refusal, also for a file that was read as an input.
void write_output(const std::string& path, std::string_view text);
// One line on standard error, behind the program's name.
void print_aside(std::string_view message);

}  // namespace gdr
