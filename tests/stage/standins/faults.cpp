// The table of faults, which staging/options.py writes.
#include <signal.h>
#include <unistd.h>

#include <sstream>

#include "hang_notice.h"
#include "node.h"

namespace standin {
namespace {

struct FaultRow {
  std::string what;
  std::string effect;
  Fault fault;
  // The limits; "*" matches anything.
  std::string gpu;
  std::string nic;
  std::string route;
  std::string direction;
  std::string memory;
};

std::vector<FaultRow> read_faults() {
  std::vector<FaultRow> rows;
  std::istringstream table(stage_file("faults"));
  for (FaultRow row; table >> row.what >> row.effect >> row.fault.value >> row.fault.detail >> row.gpu >> row.nic >>
                     row.route >> row.direction >> row.memory;) {
    rows.push_back(row);
  }
  return rows;
}

bool fits(const std::string& limit, const std::string& value) { return limit == "*" || limit == value; }

bool applies(const FaultRow& row, const Where& where) {
  const bool route_fits = fits(row.route, where.route) || (row.route == "gpu" && where.gpu);
  return route_fits && fits(row.gpu, where.gpu ? where.gpu->pci : "") && fits(row.nic, where.nic) &&
         fits(row.direction, where.direction) && fits(row.memory, where.memory);
}

// As a call into a wedged driver does, this ignores signals. It ends after ten minutes, in case nobody kills it.
[[noreturn]] void hang() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  give_notice_of_hang();
  sleep(600);
  _exit(1);
}

}  // namespace

const Fault* find_fault(const std::string& what, const std::string& effect, const Where& where) {
  static const auto& rows = *new std::vector<FaultRow>(read_faults());
  for (const FaultRow& row : rows) {
    if (row.what == what && row.effect == effect && applies(row, where)) return &row.fault;
  }
  return nullptr;
}

uint64_t setting(const std::string& what, const Where& where, uint64_t usual) {
  const Fault* fault = find_fault(what, "value", where);
  return fault ? fault->value : usual;
}

int inject(std::string call, const Where& where) {
  const size_t suffix = call.size() - 3;
  if (call.compare(suffix, 2, "_v") == 0) call.resize(suffix);
  if (const Fault* delay = find_fault(call, "delay", where)) usleep(delay->value * 1000);
  if (find_fault(call, "crash", where)) raise(SIGSEGV);
  if (find_fault(call, "hang", where)) hang();
  return setting(call, where, 0);
}

}  // namespace standin
