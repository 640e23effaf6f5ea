#include "client/dialects/lsf/commands/listing.h"

#include <algorithm>

#include "client/dialects/delimited.h"
#include "client/dialects/lsf/request/formula.h"
#include "client/options/command.h"
#include "common/model/try.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::lsf {

Options Listing::options() {
  return {honoured("-o", "FORMAT", "Fields, each NAME[:[-][WIDTH]], then perhaps delimiter='X'", store(format_)),
          honoured("-json", "", "With -o, print JSON", assign(json_, true)),
          honoured("-noheader", "", "Print no headings", assign(header_, false))};
}

Result<> Listing::choose(const std::vector<Known>& known, std::string_view usual) {
  if (json_ && !format_) {
    return bad_usage("-json needs -o");
  }
  std::string format = format_.value_or(std::string{usual});
  constexpr std::string_view key = "delimiter=";
  if (const std::size_t at = format.find(key); at != std::string::npos) {
    const std::size_t start = at + key.size();
    const bool quoted = format[start] == '\'' || format[start] == '"';
    const std::size_t stop = format.find(quoted ? format[start] : ' ', start + 1);
    const std::size_t end = stop == std::string::npos ? format.size() : stop + 1;
    delimiter_ = unquoted(format.substr(start, end - start));
    format.erase(at, end - at);
  }
  for (const std::string& word : words(format)) {
    if (word != "all") {
      TRY(choose_one(known, word));
      continue;
    }
    for (const Known& field : known) {
      TRY(choose_one(known, words(field.names).front()));
    }
  }
  return columns_.empty() ? bad_usage("-o names no field") : Result<>{};
}

Result<> Listing::choose_one(const std::vector<Known>& known, const std::string& word) {
  constexpr std::int64_t widest = 4096;
  const Words parts = split(word, ':');
  const auto field = std::ranges::find_if(
      known, [&](const Known& candidate) { return Option{.names = candidate.names}.is_called(lower(parts[0])); });
  if (field == known.end()) {
    return bad_usage(fmt::format("<{}> in the format string is not a valid field name", printable(parts[0])));
  }
  if (parts.size() > 2) {
    return bad_usage(fmt::format("{} has a unit, which is not supported", in_quotes(word)));
  }
  Chosen column{.field = static_cast<std::size_t>(field - known.begin()), .heading = upper(words(field->names)[0])};
  if (parts.size() == 2) {
    column.align = parts[1].starts_with('-') ? Align::right : Align::left;
    const std::string digits = parts[1].substr(column.align == Align::right ? 1 : 0);
    column.width = digits.empty() ? field->width : TRY(parse_integer(digits, 1, widest));
  }
  columns_.push_back(std::move(column));
  return {};
}

void Listing::add(const Words& cells) {
  if (json_) {
    std::vector<Json::Member> members;
    members.reserve(cells.size());
    for (std::size_t at = 0; at < cells.size(); ++at) {
      members.push_back({columns_[at].heading, cells[at]});
    }
    add_json(Json::object(members));
    return;
  }
  if (!std::exchange(started_, true) && header_) {
    print(transformed(columns_, &Chosen::heading));
  }
  print(cells);
}

void Listing::print(const Words& cells) const {
  Words shown;
  for (const Chosen& column : columns_) {
    const std::string text = cells[shown.size()].empty() ? "-" : printable(cells[shown.size()]);
    const bool clips = column.width > 0 && is_custom();
    // Blanks only lay the table out, and LSF's own times have them.
    const std::string field =
        delimited_field(clips ? clipped(text, column.width) : text, trim(delimiter_).empty() ? "" : delimiter_);
    shown.push_back(padded(field, column.width, column.align));
  }
  print_line("{}", join(shown, delimiter_));
}

void Listing::finish(std::string_view command, std::string_view noun) const {
  if (json_) {
    print_text(
        fmt::format(R"({{"COMMAND":{},{}:{},"RECORDS":[)", Json(command).text(), Json(noun).text(), records_.size()));
    records_.print();
    print_text("]}\n");
  }
}

}  // namespace allot::lsf
