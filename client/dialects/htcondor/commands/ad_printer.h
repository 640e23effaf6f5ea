#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "client/dialects/htcondor/classad/expression.h"
#include "client/output/spool.h"
#include "common/model/time.h"
#include "common/options/option.h"

namespace allot::htcondor {

// An ad that can also name its attributes.
struct ListedAd {
  Ad find;
  std::function<Words()> names;
};

// "Name = value" for each of `names`, or for all.
std::string long_form(const ListedAd& ad, const Words& names = {});
// "0+01:02:03"
std::string days_and_time(Duration span);
// "12/25 08:00"
std::string day_and_minute(Time time);

// Every -constraint must hold.
class Constraints {
 public:
  Option option();
  [[nodiscard]] bool empty() const { return expressions_.empty(); }
  [[nodiscard]] bool hold_for(const Ad& ad) const;
  [[nodiscard]] std::string text() const;

 private:
  std::vector<Expression> expressions_;
};

// The output formats that every listing has.
class AdPrinter {
 public:
  Options options();
  // If not, the command prints its own table.
  [[nodiscard]] bool is_chosen() const { return form_ != Form::none; }

  // `id` is for -af:j.
  void print(const ListedAd& ad, const std::string& id = {}) { print_entry(entry_for(ad, id)); }
  // The same in two steps, so that entries can be sorted in between.
  [[nodiscard]] std::string entry_for(const ListedAd& ad, const std::string& id) const;
  void print_entry(const std::string& entry);
  void finish() const;

 private:
  enum class Form { none, automatic, formatted, long_lines, json };
  struct Column {
    std::string heading;
    Expression expression;
    std::string format;
  };

  Result<> add_automatic(const Given& given);
  Result<> add_formatted(const Given& given);
  [[nodiscard]] Words cells_of(const Ad& ad, const std::string& id) const;
  [[nodiscard]] bool has_headings() const { return form_ == Form::automatic && flags_.contains('h'); }
  [[nodiscard]] std::string joined(const Words& cells) const;

  Form form_ = Form::none;
  std::vector<Column> columns_;
  std::string flags_;
  Words attributes_;
  Spool headed_rows_;  // a cell a line
  std::uint64_t printed_ = 0;
};

}  // namespace allot::htcondor
