#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/output/table.h"
#include "common/options/option.h"
#include "common/text/lists.h"

// Slurm has three languages for choosing columns. Each listing has one table of fields, and all three choose from it.
namespace allot::slurm {

struct Heading {
  std::string_view names;  // "JobID", or several with blanks between
  int width = 0;           // in a ruled table; negative: aligned to the left
  std::string_view title;  // empty: the first name
  char letter = 0;         // in "%.18i"
};

template <class Row>
struct Field {
  Heading heading;
  std::string (*read)(const Row&) = nullptr;
  std::string_view constant;  // without `read`: it has the one value that allot can give it

  [[nodiscard]] std::string of(const Row& row) const { return read == nullptr ? std::string{constant} : read(row); }
};

template <class Row>
using Fields = std::vector<Field<Row>>;
using Headings = std::vector<Heading>;

template <class Row>
Headings headings_of(const Fields<Row>& fields) {
  return transformed(fields, &Field<Row>::heading);
}

// The options of the accounting commands for the look of their tables.
struct TableStyle {
  bool header = true;
  bool delimited = false;
  bool ends_with_delimiter = false;
  std::string delimiter = "|";

  [[nodiscard]] Options options();
};

class Layout {
 public:
  // "%.18i %j", for -o of squeue and sinfo.
  static Result<Layout> by_letters(std::string_view format, const Headings& headings);
  // "jobid:.18,name", for their -O.
  static Result<Layout> by_names(std::string_view format, const Headings& headings);
  // "jobid%-18,name", for sacct, sacctmgr and sshare.
  static Result<Layout> table(std::string_view format, const Headings& headings, const TableStyle& style);

  // Places in the table of fields.
  [[nodiscard]] std::vector<std::size_t> fields() const;
  [[nodiscard]] bool shows(char letter) const;

  // These end with a newline.
  [[nodiscard]] std::string header() const;
  [[nodiscard]] std::string line(const std::function<std::string(std::size_t field)>& value) const;
  template <class Row>
  [[nodiscard]] std::string line(const Fields<Row>& all, const Row& row) const {
    return line([&](std::size_t field) { return all[field].of(row); });
  }

 private:
  struct Slot {
    std::size_t field = 0;
    Heading heading;
    std::size_t width = 0;  // 0: as wide as its text
    Align align = Align::left;
    std::string suffix;
  };

  static Layout all_letters(const Headings& headings);

  std::string prefix_;
  std::string delimiter_;  // of -p and -P
  std::vector<Slot> slots_;
  bool ruled_ = false;
};

// A --format or a --Format, whichever came last.
class FormatChoice {
 public:
  // The variables, if set, give the first choice.
  FormatChoice(const char* letters_variable, const char* names_variable);

  [[nodiscard]] Options options();
  [[nodiscard]] std::string text() const { return format_.value_or(""); }
  [[nodiscard]] Result<Layout> layout(std::string_view default_letters, const Headings& headings) const;

 private:
  std::optional<std::string> format_;
  bool by_names_ = false;
};

// For --helpformat.
void print_field_names(const Headings& headings);

// "P,-t": rows go by their fields with those letters.
class SortOrder {
 public:
  static Result<SortOrder> parse(std::string_view letters, const Headings& headings);

  // For a Spool.
  template <class Row>
  [[nodiscard]] std::string key(const Fields<Row>& all, const Row& row) const {
    std::string whole;
    for (const By& by : by_) {
      whole += key_of(all[by.field].of(row), by.descending);
    }
    return whole;
  }

 private:
  struct By {
    std::size_t field = 0;
    bool descending = false;
  };

  static std::string key_of(const std::string& value, bool descending);

  std::vector<By> by_;
};

}  // namespace allot::slurm
