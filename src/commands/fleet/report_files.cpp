#include "commands/fleet/report_files.hpp"

#include <filesystem>

#include "base/errors.hpp"
#include "commands/check/ticket_report.hpp"
#include "os/system.hpp"

namespace gdr {
namespace {

namespace fs = std::filesystem;

// Standard output may have been sent into the folder of reports, and the shell has then made an empty file.
bool awaits_the_output(const std::string& path, const std::string& output) {
  std::error_code ignored;
  const std::string target = is_one_of(output, {"", "-"}) ? "/dev/stdout" : output;
  return fs::file_size(path, ignored) == 0 && fs::equivalent(path, target, ignored);
}

void visit_file(const std::string& path, const ReportFileVisitor& visitor) {
  try {
    const auto of_ticket = report_on_ticket_file(path);
    visitor.read(path, [&](const auto& take) { of_ticket ? take(*of_ticket) : read_pieces(path, take); });
  } catch (const Refusal& refusal) {
    const std::string_view message = refusal.what();
    visitor.unreadable.push_back({.source = path, .reason = std::string(message.substr(message.rfind(": ") + 2))});
  }
}

// Hidden files are skipped: they are drafts of reports that are still being written.
void visit_folder(const fs::path& folder, const ReportFileVisitor& visitor) {
  std::error_code error;
  std::vector<fs::directory_entry> entries;
  for (fs::directory_iterator at(folder, error); at != fs::directory_iterator(); at.increment(error)) {
    const bool hidden = at->path().filename().string().starts_with('.');
    if (!hidden && !awaits_the_output(at->path(), visitor.output)) entries.push_back(*at);
  }
  if (error || entries.empty())
    visitor.unreadable.push_back({.source = folder, .reason = error ? error.message() : "is empty"});
  std::sort(entries.begin(), entries.end());
  for (const fs::directory_entry& entry : entries) {
    if (entry.is_regular_file(error)) {
      visit_file(entry.path(), visitor);
    } else if (entry.is_directory(error) && !entry.is_symlink(error)) {
      visit_report_files(entry.path(), visitor);
    } else {
      visitor.unreadable.push_back({.source = entry.path(), .reason = "is not a regular file"});
    }
  }
}

}  // namespace

bool is_folder_of_reports(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored) && !is_sosreport_folder(path);
}

void visit_report_files(const std::string& path, const ReportFileVisitor& visitor) {
  if (is_folder_of_reports(path)) {
    visit_folder(path, visitor);
  } else {
    visit_file(path, visitor);
  }
}

}  // namespace gdr
