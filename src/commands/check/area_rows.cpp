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
    if (!rows.empty()) {
      rows.push_back({.text = join(seen_, "; ")});
    } else if (proof_skipped_) {
      rows.push_back({Status::info, name_, say("{}; {}", join(seen_, "; "), skip_reason_)});
    } else {
      rows.push_back({status_, name_, join(seen_, "; ")});
    }
    return rows;
  }

 private:
  void add(const CheckReport& check) {
    const bool is_main_proof = check.check->id == main_proof;
    if (check.status == Status::skip) {
      if (skip_reason_.empty() || is_main_proof) skip_reason_ = check.summary;
      if (is_main_proof) proof_skipped_ = true;
      return;
    }
    bool overruled = false;
    for (const Finding& finding : report_.findings) {
      if (finding.check != check.check->id) continue;
      const bool silenced = finding.status_before_ignoring > Status::info;
      if (finding.status >= Status::unknown || silenced) add_alarm(finding);
      if (silenced) overruled = true;
    }
    // A check's summary describes a pass, so it must not stand beside an alarm of the same check.
    const bool passed = check.status <= Status::info && !overruled;
    if (const Consumer* library = library_of(report_, *check.check)) {
      if (library->wanted) add_summary(check.summary, status_of(*library));
    } else if (passed || is_main_proof) {
      add_summary(check.summary, std::min(check.status, Status::info));
    }
  }

  void add_summary(const std::string& summary, Status status) {
    if (summary.empty()) return;
    seen_.push_back(summary);
    status_ = std::max(status_, status);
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
    const bool title_names_them = nics.size() == 1 && has(split(title, " ,:;()"), nics[0]);
    std::string line = say("{}: {}", name_of(finding.code), title);
    if (!nics.empty() && !title_names_them) line += say(" ({})", some_of(nics, most_nics));
    return finding.ignored() ? line + "; ignored on request" : line;
  }

  const Report& report_;
  std::string name_;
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

Status status_of(const Consumer& library) {
  const bool is_plain_yes = library.uses_gdr == UsesGdr::yes && library.why_not_run.empty();
  return is_plain_yes ? Status::pass : Status::info;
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
