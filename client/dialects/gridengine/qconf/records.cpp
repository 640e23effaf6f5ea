#include "client/dialects/gridengine/qconf/records.h"

#include <algorithm>

#include "common/text/scanner.h"
#include "common/text/strings.h"

namespace allot::gridengine {

std::unexpected<Error> RecordLine::refuse(const Error& error) const {
  return fail(error.within(fmt::format("line {}: {}", number, printable(key.substr(0, 64)))));
}

Result<std::vector<RecordLine>> read_record_lines(std::string_view text) {
  if (text.contains('\0')) {
    return fail({.cause = "it is not plain text", .remedy = "save it as UTF-8"});
  }
  std::vector<RecordLine> record;
  const std::vector<std::string_view> lines = lines_of(text);
  for (std::size_t at = 0; at < lines.size(); ++at) {
    Scanner in{trim(lines[at])};
    if (in.done() || in.peek() == '#') {
      continue;
    }
    RecordLine line{.number = at + 1, .key = lower(in.take_while([](char c) { return !is_blank(c) && c != '='; }))};
    in.skip_blanks();
    in.take("=");
    line.value = in.rest();
    while (line.value.ends_with('\\') && at + 1 < lines.size()) {
      line.value.pop_back();
      line.value += trim(lines[++at]);
    }
    line.value = join(words(line.value.substr(0, std::min(line.value.find(" #"), line.value.find("\t#")))), " ");
    if (line.value.empty()) {
      return line.refuse({.cause = "has no value"});
    }
    record.push_back(std::move(line));
  }
  return record;
}

}  // namespace allot::gridengine
