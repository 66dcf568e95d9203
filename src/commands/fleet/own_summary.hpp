#pragma once

#include <string_view>

namespace gdr {

constexpr std::string_view fleet_schema = "gdr-doctor.fleet/1";
constexpr std::string_view fleet_csv_heading = "host,report,verdict,root_cause,time,summary,warnings,differs,devices\n";

// A file that starts so was written by `fleet`, in one of its formats.
bool starts_as_fleet_summary(std::string_view start);

}  // namespace gdr
