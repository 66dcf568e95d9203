#pragma once

#include "sources/job/watcher/runtime.hpp"
#include "sources/job/watcher/table.hpp"

// The process that the watcher lives in, and its table. Nothing here takes a lock or waits.
namespace gdr::watcher {

struct Process {
  char** arguments;
  char** first_environment;
  char*** environment;  // the C library's `environ`, which follows setenv
  int* (*errno_location)();
  std::uint32_t flags;
};
extern Process process;

// Copies the channel's name, since a program may overwrite its environment. False where there is none.
bool find_channel();

// This process's table. The first call, also after a fork, makes it and hands it to gdr-doctor. Null if that fails.
Table* own_table();

// Writes the flags, the limits and the environment into the table. Reading the environment is as unsafe beside setenv
// as getenv is, so this is called only where the job's own libraries call getenv.
void describe_process();
void describe_limits(Header& header);

// Starts the program again without the watcher. None of its code may have run yet. Returns only if that fails.
void step_aside();

}  // namespace gdr::watcher
