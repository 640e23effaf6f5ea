#include "client/dialects/torque/listings/formats.h"

#include <algorithm>
#include <map>
#include <utility>

#include "client/output/console.h"
#include "client/output/table.h"
#include "client/output/xml.h"
#include "common/text/json.h"
#include "common/text/lists.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::torque {
namespace {

using posix_batch::column;

// Attributes with those of each group, such as Resource_List, set apart.
struct Grouped {
  posix_batch::Fields plain;
  std::map<std::string, posix_batch::Fields> groups;

  explicit Grouped(const Entry& entry) {
    for (auto& [name, value] : attributes_of(entry)) {
      const std::size_t dot = name.find('.');
      auto& fields = dot == std::string::npos ? plain : groups[name.substr(0, dot)];
      fields.emplace_back(name.substr(dot + 1), std::move(value));
    }
  }
};

class BriefFormat : public JobFormat {
  void add(const Entry& entry) override {
    if (!std::exchange(begun_, true)) {
      print_line("Job ID                    Name             User            Time Use S Queue");
      print_line("------------------------- ---------------- --------------- -------- - -----");
    }
    print_line("{} {} {} {:>8} {} {}", padded(entry.id(), 25), column(entry.name(), 16),
               column(entry.row.job().owner.name, 15),
               entry.has_run() ? posix_batch::clock_text(entry.row.used().cpu_time) : "0", entry.state_letter(),
               column(entry.row.queue(), 15));
  }

  bool begun_ = false;
};

class WideFormat : public JobFormat {
 public:
  explicit WideFormat(Extras extras) : extras_(extras) {}

 private:
  void add(const Entry& entry) override {
    if (!std::exchange(begun_, true)) {
      print_line("\n{}:\n{:82}Req'd       Req'd       Elap", entry.server, "");
      print_line(
          "Job ID                  Username    Queue    Jobname          SessID  NDS   TSK   Memory      Time    S   "
          "Time");
      print_line(
          "----------------------- ----------- -------- ---------------- ------ ----- ------ --------- --------- - "
          "---------");
    }
    const TaskRow& row = entry.row;
    const Resources held = row.resources();
    print_text(fmt::format("{} {} {} {} {:>6} {:>5} {:>6} {:>9} {:>9} {} {:>9}", padded(entry.id(), 23),
                           column(row.job().owner.name, 11), column(row.queue(), 8), column(entry.name(), 16), "--",
                           row.node_count(), held.cpus.value, held.memory ? size_text(held.memory) : "--",
                           row.time_limit() ? posix_batch::clock_text(*row.time_limit()) : "--", entry.state_letter(),
                           entry.has_run() ? posix_batch::clock_text(row.elapsed(entry.now)) : "--"));
    if (extras_.nodes) {
      add_extra(entry.exec_host());
    }
    if (extras_.comment) {
      add_extra(entry.comment());
    }
    print_text("\n");
  }

  void add_extra(const std::string& text) const {
    print_text(fmt::format("{}   {}", extras_.on_one_line ? "" : "\n", text.empty() ? "--" : printable(text)));
  }

  Extras extras_;
  bool begun_ = false;
};

class FullFormat : public JobFormat {
  void add(const Entry& entry) override { print_in_full("Job Id: " + entry.id(), attributes_of(entry)); }
};

class XmlFormat : public JobFormat {
  void add(const Entry& entry) override {
    XmlWriter& xml = xml_ ? *xml_ : xml_.emplace("Data", "");
    const Grouped attributes{entry};
    xml.open("Job");
    xml.element("Job_Id", entry.id());
    for (const auto& [name, value] : attributes.plain) {
      xml.element(name, value);
    }
    for (const auto& [group, members] : attributes.groups) {
      xml.record(group, members);
    }
    xml.close();
  }

  void finish() override {
    if (xml_) {
      xml_->close();
    }
  }

  std::optional<XmlWriter> xml_;
};

class JsonFormat : public JobFormat {
  static Json value_of(const std::string& name, const std::string& value) {
    static const Words numbers = words("Exit_status Priority job_array_id ncpus ngpus nodect start_count");
    if (name == "Variable_List") {
      const std::size_t equals = value.find('=');
      return Json::object({{std::string_view{value}.substr(0, equals), value.substr(equals + 1)}});
    }
    const Result<double> number = parse_number(value);
    return number && std::ranges::count(numbers, name) > 0 ? Json(*number) : Json(value);
  }

  static std::vector<Json::Member> members_of(const posix_batch::Fields& fields) {
    return transformed(
        fields, [](const auto& field) { return Json::Member{field.first, value_of(field.first, field.second)}; });
  }

  void add(const Entry& entry) override {
    const Grouped attributes{entry};
    std::vector<Json::Member> members = members_of(attributes.plain);
    for (const auto& [group, fields] : attributes.groups) {
      members.push_back({group, Json::object(members_of(fields))});
    }
    print_text(fmt::format("{}\n  {}: {}", std::exchange(begun_, true) ? "," : R"({"Jobs": {)", Json(entry.id()).text(),
                           Json::object(members).text()));
  }

  void finish() override { print_text(begun_ ? "\n}}\n" : "{}\n"); }

  bool begun_ = false;
};

}  // namespace

std::unique_ptr<JobFormat> brief_format() { return std::make_unique<BriefFormat>(); }
std::unique_ptr<JobFormat> wide_format(Extras extras) { return std::make_unique<WideFormat>(extras); }
std::unique_ptr<JobFormat> full_format() { return std::make_unique<FullFormat>(); }
std::unique_ptr<JobFormat> xml_format() { return std::make_unique<XmlFormat>(); }
std::unique_ptr<JobFormat> json_format() { return std::make_unique<JsonFormat>(); }

void print_in_full(std::string_view heading, const posix_batch::Fields& fields, std::string_view indent) {
  print_line("{}", printable(heading));
  for (const auto& [name, value] : fields) {
    if (!value.empty()) {
      print_line("{}{} = {}", indent, name, printable(value));
    }
  }
  print_text("\n");
}

}  // namespace allot::torque
