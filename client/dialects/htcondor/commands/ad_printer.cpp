#include "client/dialects/htcondor/commands/ad_printer.h"

#include <algorithm>

#include "client/dialects/htcondor/classad/functions.h"
#include "client/output/table.h"
#include "common/model/overloaded.h"
#include "common/model/try.h"
#include "common/text/json.h"
#include "common/text/lists.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::htcondor {
namespace {

Json json_value(const Value& value) {
  const auto of_list = [](const std::vector<Value>& list) { return Json::array(transformed(list, json_value)); };
  return std::visit(Overloaded{[](Undefined) { return Json{}; }, [](Invalid) { return Json{}; }, of_list,
                               [](const auto& scalar) { return Json{scalar}; }},
                    static_cast<const Value::variant&>(value));
}

std::string json_form(const ListedAd& ad, const Words& wanted) {
  Words members;
  for (const std::string& name : wanted.empty() ? ad.names() : wanted) {
    if (const std::optional<Expression> expression = ad.find(name)) {
      members.push_back(fmt::format("  {}: {}", Json{name}.text(), json_value(evaluate(*expression, ad.find)).text()));
    }
  }
  return "{\n" + join(members, ",\n") + "\n}\n";
}

}  // namespace

std::string long_form(const ListedAd& ad, const Words& names) {
  std::string text;
  for (const std::string& name : names.empty() ? ad.names() : names) {
    if (const std::optional<Expression> expression = ad.find(name)) {
      text += printable(fmt::format("{} = {}", name, expression->text())) + '\n';
    }
  }
  return text;
}

std::string days_and_time(Duration span) {
  const auto days = std::chrono::floor<std::chrono::days>(span);
  const std::chrono::hh_mm_ss clock{span - days};
  return fmt::format("{}+{:02}:{:02}:{:02}", days.count(), clock.hours().count(), clock.minutes().count(),
                     clock.seconds().count());
}

std::string day_and_minute(Time time) { return format_time(time, "%_m/%-d %H:%M"); }

Option Constraints::option() {
  return honoured("-constraint", "EXPRESSION", "Only those for which it is true",
                  [this](const Given& given) -> Result<> {
                    expressions_.push_back(TRY(Expression::parse(given.value())));
                    return {};
                  });
}

bool Constraints::hold_for(const Ad& ad) const {
  return std::ranges::all_of(expressions_, [&](const Expression& test) { return evaluate(test, ad).truth() == true; });
}

std::string Constraints::text() const { return "(" + join(expressions_, ") && (", &Expression::text) + ")"; }

Options AdPrinter::options() {
  return {
      honoured(
          "-autoformat -af", "EXPRESSION...",
          "Print these. After a colon: j ids, h headings, l labels, t tabs, n lines, g gaps, a comma, r or V quotes",
          [this](const Given& given) { return add_automatic(given); }),
      honoured("-format -f", "FORMAT EXPRESSION", "Print it as printf would",
               [this](const Given& given) { return add_formatted(given); }),
      honoured("-long -l", "", "Print every attribute", assign(form_, Form::long_lines)),
      honoured("-json", "", "The same, in JSON", assign(form_, Form::json)),
      honoured("-attributes", "NAME,...", "With -long or -json, only these", append(attributes_)),
      refused("-xml -jsonl", "", "use -json"),
      refused("-print-format -pr", "FILE", "use -af or -format")};
}

Result<> AdPrinter::add_automatic(const Given& given) {
  if (const std::size_t bad = given.suffix.find_first_not_of("jhltng,rV"); bad != std::string::npos) {
    return fail("there is no flag {}", in_quotes(given.suffix.substr(bad, 1)));
  }
  form_ = Form::automatic;
  flags_ += given.suffix;
  for (const std::string& text : given.values) {
    Expression expression = TRY(Expression::parse(text));
    columns_.push_back({.heading = printable(text), .expression = std::move(expression), .format = "%v"});
  }
  return {};
}

Result<> AdPrinter::add_formatted(const Given& given) {
  TRY(format_value(given.values[0], std::int64_t{0}));
  Expression expression = TRY(Expression::parse(given.values[1]));
  form_ = Form::formatted;
  columns_.push_back(
      {.heading = printable(given.values[1]), .expression = std::move(expression), .format = given.values[0]});
  return {};
}

std::string AdPrinter::entry_for(const ListedAd& ad, const std::string& id) const {
  if (form_ == Form::automatic) {
    const Words cells = cells_of(ad.find, id);
    return has_headings() ? join(cells, "\n") : fmt::format("{}{}\n", flags_.contains('g') ? "\n" : "", joined(cells));
  }
  if (form_ != Form::formatted) {
    return form_ == Form::json ? json_form(ad, attributes_) : long_form(ad, attributes_) + '\n';
  }
  std::string text;
  for (const Column& column : columns_) {
    Value value = evaluate(column.expression, ad.find);
    value = value.as<std::string>() != nullptr ? Value{printable(value.text())} : value;
    if (value.as<Undefined>() == nullptr || lower(column.format).contains("%v")) {
      text += format_value(column.format, value).value_or("");
    }
  }
  return text;
}

void AdPrinter::print_entry(const std::string& entry) {
  if (has_headings()) {
    headed_rows_.add(entry);
  } else {
    print_text(form_ != Form::json ? "" : printed_ == 0 ? "[\n" : ",\n");
    print_text(entry);
  }
  ++printed_;
}

Words AdPrinter::cells_of(const Ad& ad, const std::string& id) const {
  Words cells = flags_.contains('j') ? Words{id} : Words{};
  for (const Column& column : columns_) {
    const Value value = evaluate(column.expression, ad);
    const bool raw = flags_.contains('r') && column.expression.kind == Expression::Kind::attribute;
    const std::string text = raw                    ? ad(column.expression.name).value_or(Expression{}).text()
                             : flags_.contains('V') ? value.literal()
                                                    : value.text();
    cells.push_back((flags_.contains('l') ? column.heading + " = " : "") + printable(text));
  }
  return cells;
}

std::string AdPrinter::joined(const Words& cells) const {
  const std::string blank = flags_.contains('n') ? "\n" : flags_.contains('t') ? "\t" : " ";
  return join(cells, flags_.contains(',') ? "," + blank : blank);
}

void AdPrinter::finish() const {
  if (form_ == Form::json && printed_ > 0) {
    print_line("]");
  }
  if (headed_rows_.size() == 0) {
    return;
  }
  Words headings = flags_.contains('j') ? Words{"ID"} : Words{};
  std::ranges::transform(columns_, std::back_inserter(headings), &Column::heading);
  std::vector<std::size_t> widths(headings.size());
  const auto measure = [&](const Words& cells) {
    std::ranges::transform(cells, widths, widths.begin(),
                           [](const auto& cell, auto width) { return std::max(width, display_width(cell)); });
  };
  const auto show = [&](Words cells) {
    for (std::size_t at = 0; at + 1 < cells.size() && flags_.find_first_of("tn,") == std::string::npos; ++at) {
      cells[at] = padded(cells[at], widths[at]);
    }
    print_line("{}", joined(cells));
  };
  measure(headings);
  headed_rows_.for_each([&](const std::string& row) { measure(split(row, '\n')); });
  show(headings);
  headed_rows_.for_each([&](const std::string& row) { show(split(row, '\n')); });
}

}  // namespace allot::htcondor
