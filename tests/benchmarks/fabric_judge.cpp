// fabric-judge HOSTS [split]: makes the records of that many hosts with 8 rails, and one bad end or two halves, judges
// them and writes the text report. It prints the seconds that this took without the making, then what the report named.
#include <cstdio>

#include "base/numbers.hpp"
#include "tests/unit/fabric_records.hpp"

int main(int argc, char** argv) {
  using namespace gdr::fabric;
  const std::int64_t hosts = argc >= 2 ? gdr::parse_integer(argv[1]).value_or(0) : 0;
  if (hosts < 8) return 64;
  made_up::Cluster cluster(static_cast<std::size_t>(hosts), 8);
  cluster.wishes.bandwidth = true;
  if (argc == 2) cluster.fail(5, 3, made_up::bad_completion(12, {.large = true}));
  if (argc > 2) cluster.cut_off([&](Rank rank) { return rank < hosts / 2; });
  Run run = cluster.run();

  const auto start = std::chrono::steady_clock::now();
  const RunReport report = report_on(std::move(run), {});
  const std::string text = fabric_text(report, {});
  const Seconds taken = std::chrono::steady_clock::now() - start;
  std::printf("%f\n%s\n", taken.count(), report.summary.c_str());
  return text.empty() ? 1 : 0;
}
