// The overview with which the text report starts.
#include "base/phrases.hpp"
#include "base/quoting.hpp"
#include "commands/check/text.hpp"

namespace gdr {
namespace {

struct Row {
  Status status = Status::skip;
  std::string name;
  std::string text;
  std::string label;  // in place of the status: a library's NO is no warning, since --fail-on does not count it
};

// The library whose answer this check reports, or null.
const Consumer* library_of(const Report& report, const Check& check) {
  const auto& libraries = report.facts->consumers;
  const auto found = std::ranges::find(libraries, check.area, &Consumer::name);
  return found == libraries.end() ? nullptr : &*found;
}

// A library's row is "ok" only if all that it says is yes, and never a note if it says no.
Row library_row(const Report& report, const Consumer& library, const std::string& name, const std::string& text) {
  if (library.wanted && library.lacks_gdr()) return {Status::warn, name, text, upper(name_of(library.uses_gdr))};
  if (library.wanted && library.uses_gdr == UsesGdr::unknown)
    return {shown_status(report, Status::unknown), name, text};
  const bool is_plain_yes = library.uses_gdr == UsesGdr::yes && library.why_not_run.empty();
  return {is_plain_yes ? Status::pass : Status::info, name, text};
}

// The NICs among the subjects, unless the fault is on all that jobs use and so not the NICs' own.
Strings singled_out_nics(const Facts& facts, const Strings& subjects) {
  const Strings nics = filter(subjects, [&](const std::string& subject) {
    return std::ranges::count(facts.node.nics, subject, &Nic::name) > 0;
  });
  const bool on_every_rail =
      std::ranges::all_of(facts.plan.rails, [&](const Nic* rail) { return has(nics, rail->name); });
  return on_every_rail ? Strings{} : nics;
}

// Findings of one area with the same code and status.
struct Alarm {
  const Finding* first;
  Strings subjects;
  bool titles_differ = false;
};

// The root cause, where that is a fault of the node and all that a library's predicted "no" would repeat.
const Finding* fault_behind(const Report& report, const Consumer& library) {
  const Finding* root = report.root_cause();
  if (report.verdict != Verdict::not_ready || library.basis == Basis::measured) return nullptr;
  const bool is_required = has(report.facts->policy.required, library.name);
  return !is_required && has(library.causes, root->code) ? root : nullptr;
}

// What the checks of one area found.
class Area {
 public:
  Area(const Report& report, std::string_view name) : report_(report), name_(name) {
    for (const CheckReport& check : report.checks) {
      if (check.check->area == name) add(check);
    }
  }

  // Why the area has nothing to show, where that is because its checks were skipped.
  std::string why_skipped() const { return seen_.empty() && alarms_.empty() ? skip_reason_ : ""; }

  std::vector<Row> rows() const {
    std::vector<Row> rows = collect(alarms_, [&](const Alarm& alarm) {
      return Row{shown_status(report_, alarm.first->status), name_, text(alarm)};
    });
    if (seen_.empty()) return rows;
    Row seen{status_, name_, join(seen_, "; ")};
    if (library_) seen = library_row(report_, *library_, name_, seen.text);
    if (proof_skipped_) seen = {Status::info, name_, say("{}; {}", seen.text, skip_reason_)};
    // Below an alarm, what passed would read as if all were well.
    if (rows.empty() || seen.status >= Status::warn) rows.push_back(seen);
    return rows;
  }

 private:
  void add(const CheckReport& check) {
    const bool is_main_proof = check.check->id == proof_check;
    library_ = library_of(report_, *check.check);
    const bool is_unused_option = library_ && !library_->wanted;
    if (check.status == Status::skip && is_unused_option) return;
    if (check.status == Status::skip) {
      if (skip_reason_.empty() || is_main_proof) skip_reason_ = check.summary;
      if (is_main_proof) proof_skipped_ = true;
      return;
    }
    for (const Finding& finding : report_.findings) {
      const bool is_alarm = finding.status >= Status::unknown || finding.status_before_ignoring > Status::info;
      if (is_alarm && finding.check == check.check->id) add_alarm(finding);
    }
    // Two checks may say of one route that it is not available, and one reason is enough.
    const bool repeats = !seen_.empty() && cut(seen_.back(), '(').first == cut(check.summary, '(').first;
    if (check.summary.empty() || is_unused_option || repeats) return;
    if (const Finding* fault = library_ ? fault_behind(report_, *library_) : nullptr) {
      skip_reason_ = say("follows from {}", name_of(fault->code));
      return;
    }
    seen_.push_back(check.summary);
    status_ = std::max(status_, std::min(check.status, Status::info));
  }

  void add_alarm(const Finding& finding) {
    const auto is_same = [&](const Alarm& alarm) {
      return alarm.first->code == finding.code && alarm.first->status == finding.status;
    };
    const auto same = std::ranges::find_if(alarms_, is_same);
    Alarm& alarm = same != alarms_.end() ? *same : alarms_.emplace_back(Alarm{.first = &finding});
    for (const std::string& subject : finding.subjects.texts()) add_once(alarm.subjects, subject);
    if (finding.title() != alarm.first->title()) alarm.titles_differ = true;
  }

  std::string text(const Alarm& alarm) const {
    constexpr std::size_t most_nics = 8;
    const Finding& finding = *alarm.first;
    const std::string title = alarm.titles_differ ? std::string(entry(finding.code).title) : finding.title();
    const Strings nics = singled_out_nics(*report_.facts, alarm.subjects);
    const bool title_names_them = (finding.headline_names_subjects && !alarm.titles_differ) ||
                                  (nics.size() == 1 && has(split(title, " ,:;()"), nics[0]));
    std::string line = say("{}: {}", name_of(finding.code), title);
    if (!nics.empty() && !title_names_them) line += say(" ({})", some_of(nics, most_nics));
    return finding.ignored() ? line + "; ignored on request" : line;
  }

  const Report& report_;
  std::string name_;
  const Consumer* library_ = nullptr;
  std::vector<Alarm> alarms_;
  Strings seen_;
  Status status_ = Status::pass;
  std::string skip_reason_;
  bool proof_skipped_ = false;
};

// A row for each area, and one more for each different alarm in it.
std::vector<Row> area_rows(const Report& report) {
  Strings names;
  for (const CheckReport& check : report.checks) add_once(names, check.check->area);
  std::vector<Row> rows;
  Strings reasons;
  std::map<std::string, Strings> skipped;  // by reason
  for (const std::string& name : names) {
    const Area area(report, name);
    append(rows, area.rows());
    const std::string reason = area.why_skipped();
    if (reason.empty()) continue;
    add_once(reasons, reason);
    skipped[reason].push_back(name);
  }
  // On a node without a GPU, nearly all areas are skipped, so they are not listed.
  if (report.root_cause() && report.root_cause()->code == Code::no_gpu) return rows;
  for (const std::string& reason : reasons)
    rows.push_back({.status = Status::skip, .text = say("{}: {}", join(skipped[reason], ", "), reason)});
  return rows;
}

std::vector<Row> check_rows(const Report& report) {
  return collect(report.checks, [&](const CheckReport& check) {
    const Consumer* library = library_of(report, *check.check);
    const std::string id(check.check->id);
    const bool gives_answer = library && check.status != Status::skip && check.line == check.summary;
    if (gives_answer) return library_row(report, *library, id, check.line);
    return Row{shown_status(report, check.status), id, check.line};
  });
}

// What needs attention is in capitals.
std::string status_label(Status status) {
  if (status == Status::pass) return "ok";
  return status >= Status::warn ? upper(name_of(status)) : std::string(name_of(status));
}

void lay_out(Page& page, const std::vector<Row>& rows) {
  constexpr std::size_t status_width = 8;
  std::size_t name_width = 10;
  for (const Row& row : rows) name_width = std::max(name_width, row.name.size() + 1);
  for (const Row& row : rows) {
    const std::string label = say("{:{}}", row.label.empty() ? status_label(row.status) : row.label, status_width);
    // A row about several areas names them in its text.
    const std::size_t indent = row.name.empty() ? 0 : name_width;
    const Strings lines = wrap(printable(row.text), Page::width - status_width - indent);
    page.line(label, tone_of(row.status), say("{:{}}{}", row.name, indent, lines.empty() ? "" : lines[0]));
    for (std::size_t i = 1; i < lines.size(); ++i) page.line(std::string(status_width + indent, ' ') + lines[i]);
  }
}

}  // namespace

Status shown_status(const Report& report, Status status) {
  return status == Status::unknown && report.passes() ? Status::info : status;
}

void print_rows(Page& page, const Report& report, bool verbose) {
  lay_out(page, verbose ? check_rows(report) : area_rows(report));
}

}  // namespace gdr
