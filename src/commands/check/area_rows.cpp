#include "base/phrases.hpp"
#include "commands/check/outline.hpp"

namespace gdr {
namespace {

using Row = Outline::Row;

// The check that the verdict `ready` rests on.
constexpr std::string_view main_proof = "proof.transfer";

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
    const bool is_main_proof = check.check->id == main_proof;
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

}  // namespace

Status shown_status(const Report& report, Status status) {
  const bool passes = report.verdict == Verdict::ready || report.verdict == Verdict::likely_ready;
  return status == Status::unknown && passes ? Status::info : status;
}

const Consumer* library_of(const Report& report, const Check& check) {
  const auto& libraries = report.facts->consumers;
  const auto found = std::ranges::find(libraries, check.area, &Consumer::name);
  return found == libraries.end() ? nullptr : &*found;
}

Row library_row(const Report& report, const Consumer& library, const std::string& name, const std::string& text) {
  const bool is_bad_news = library.wanted && (library.uses_gdr == UsesGdr::no || library.uses_gdr == UsesGdr::partly);
  if (is_bad_news) return {Status::warn, name, text, upper(name_of(library.uses_gdr))};
  if (library.wanted && library.uses_gdr == UsesGdr::unknown)
    return {shown_status(report, Status::unknown), name, text};
  const bool is_plain_yes = library.uses_gdr == UsesGdr::yes && library.why_not_run.empty();
  return {is_plain_yes ? Status::pass : Status::info, name, text};
}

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
  for (const std::string& reason : reasons)
    rows.push_back({.status = Status::skip, .text = say("{}: {}", join(skipped[reason], ", "), reason)});
  return rows;
}

}  // namespace gdr
