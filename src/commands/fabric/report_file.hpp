#pragma once

#include "checks/links/records.hpp"
#include "os/system.hpp"

// All hosts get the same command line, so on a shared file system -o names one file for all.
namespace gdr::fabric {

// The same on hosts that were given the same path. Empty for standard output, and for a device.
std::string report_file_id(const std::string& path);

// Whether the file holds a report on a whole run that this host belongs to or has missed: one that was written while
// this process ran, or shortly before and without this host.
bool holds_report_on_this_run(const std::string& path, const Run& run, Seconds running_for);

}  // namespace gdr::fabric
