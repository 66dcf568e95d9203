#pragma once

#include "core/report.hpp"
#include "sources/files/ticket.hpp"

namespace gdr {

// The report on a ticket's files, with file and line as evidence, the notes, and the commands to ask for.
Report judge_ticket(const Ticket& ticket, const Policy& policy);

// For commands that take reports: the JSON report on a file, an archive or a sosreport's folder that shows a node.
// Empty for any other, and for what can be read only once. Throws a Refusal where it contradicts itself.
std::optional<std::string> report_on_ticket_file(const std::string& path);
bool is_sosreport_folder(const std::string& path);

}  // namespace gdr
