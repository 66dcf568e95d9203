#pragma once

#include "commands/fleet/fleet.hpp"

namespace gdr {

// What to do with each file that may hold reports.
struct ReportFileVisitor {
  std::function<void(const std::string& path, const ReadPieces& pieces)> read;
  std::vector<ReadProblem>& unreadable;
  std::string output;  // of the command, which may lie in the folder
};

// Visits a file, "-", or each file under a folder. A ticket's file or a sosreport is read as the report on it.
void visit_report_files(const std::string& path, const ReportFileVisitor& visitor);

// It is a folder, and no sosreport.
bool is_folder_of_reports(const std::string& path);

}  // namespace gdr
