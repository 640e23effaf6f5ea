#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "client/output/spool.h"
#include "client/output/table.h"
#include "common/options/option.h"
#include "common/text/json.h"
#include "common/text/lists.h"

namespace allot::lsf {

template <class Row>
struct Field {
  std::string_view names;  // "job_name name"; the first, in capitals, is the heading
  std::size_t width;       // for "name:"
  std::string (*value)(const Row& row);
};

// The value of a field that means nothing here.
template <class Row>
std::string none(const Row& /*row*/) {
  return "";
}

// Prints rows as `-o "name[:[-][WIDTH]]... [delimiter='X']"`, -json and -noheader ask, or in a listing's usual format.
class Listing {
 public:
  Options options();
  [[nodiscard]] bool is_custom() const { return format_.has_value(); }
  [[nodiscard]] bool is_json() const { return json_; }
  [[nodiscard]] bool has_header() const { return header_; }

  // `usual` is for when there is no -o; its last column is not padded.
  template <class Row>
  Result<std::function<void(const Row&)>> printer(const std::vector<Field<Row>>& fields, std::string_view usual) {
    const auto known = transformed(fields, [](const Field<Row>& field) { return Known{field.names, field.width}; });
    if (Result<> chosen = choose(known, usual); !chosen) {
      return fail(std::move(chosen).error());
    }
    return [this, &fields](const Row& row) {
      add(transformed(columns_, [&](const Chosen& column) { return fields[column.field].value(row); }));
    };
  }
  // Among the records, in place of one that was asked for.
  void add_json(const Json& record) { records_.add((records_.size() == 0 ? "" : ",") + record.text()); }
  // `noun` is what JSON counts: "JOBS".
  void finish(std::string_view command, std::string_view noun) const;

 private:
  struct Known {
    std::string_view names;
    std::size_t width;
  };
  struct Chosen {
    std::size_t field = 0;
    std::string heading;
    std::size_t width = 0;  // 0: as long as it is
    Align align = Align::left;
  };

  Result<> choose(const std::vector<Known>& known, std::string_view usual);
  Result<> choose_one(const std::vector<Known>& known, const std::string& word);
  void add(const Words& cells);
  void print(const Words& cells) const;

  std::optional<std::string> format_;
  bool json_ = false;
  bool header_ = true;
  std::vector<Chosen> columns_;
  std::string delimiter_ = " ";
  bool started_ = false;
  Spool records_;  // their number comes first
};

}  // namespace allot::lsf
