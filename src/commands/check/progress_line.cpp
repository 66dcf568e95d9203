#include "commands/check/progress_line.hpp"

#include <unistd.h>

#include <cstdio>

#include "base/quoting.hpp"

namespace gdr {

ProgressLine::ProgressLine(Clock::time_point start) : start_(start), on_terminal_(isatty(STDERR_FILENO) != 0) {}

ProgressLine::~ProgressLine() { show(""); }

void ProgressLine::update(const std::string& awaited) {
  constexpr std::size_t longest_line = 79;
  const Seconds elapsed = Clock::now() - start_;
  if (!on_terminal_ || elapsed <= Seconds(1)) return;
  show(printable(say("{:.0f} s: waiting for {}", elapsed.count(), awaited)).substr(0, longest_line));
}

void ProgressLine::show(const std::string& line) {
  if (line != shown_) (void)std::fprintf(stderr, "\r%-*s\r", static_cast<int>(shown_.size()), line.c_str());
  shown_ = line;
}

}  // namespace gdr
