#include "client/dialects/slurm/output/layout.h"

#include <algorithm>
#include <utility>

#include "client/dialects/delimited.h"
#include "client/dialects/slurm/values.h"
#include "client/options/command.h"
#include "common/model/try.h"
#include "common/system/host.h"
#include "common/text/scanner.h"
#include "common/text/strings.h"
#include "common/text/units.h"

namespace allot::slurm {
namespace {

constexpr std::int64_t widest_column = 65536;

std::string_view first_name(const Heading& heading) { return heading.names.substr(0, heading.names.find(' ')); }
std::string title_of(const Heading& heading) {
  return std::string{heading.title.empty() ? first_name(heading) : heading.title};
}

Result<std::size_t> take_width(Scanner& in) {
  const std::string_view digits = in.take_while(is_digit);
  return digits.empty() ? 0 : static_cast<std::size_t>(TRY(parse_integer(digits, 0, widest_column)));
}

Result<std::size_t> field_with_letter(char letter, const Headings& headings) {
  const auto found = std::ranges::find(headings, letter, &Heading::letter);
  if (letter == 0 || found == headings.end()) {
    return bad_usage(fmt::format("there is no field %{}", std::string_view{&letter, letter == 0 ? 0U : 1U}));
  }
  return static_cast<std::size_t>(found - headings.begin());
}

// The field of that name, in any case, or else the first that it abbreviates.
Result<std::size_t> field_with_name(std::string_view name, const Headings& headings) {
  for (const auto matches : {equal_ignoring_case, abbreviates}) {
    for (std::size_t field = 0; field < headings.size(); ++field) {
      if (std::ranges::any_of(words(headings[field].names), std::bind_front(matches, name))) {
        return field;
      }
    }
  }
  const Words known = transformed(headings, [](const Heading& heading) { return lower(first_name(heading)); });
  return bad_usage(fmt::format("Invalid field requested: {}{}", in_quotes(name), did_you_mean(lower(name), known)));
}

// Up to the next field. "%%" is a percent sign.
std::string take_literal(Scanner& in) {
  std::string text;
  while (true) {
    text += in.take_while([](char c) { return c != '%'; });
    if (!in.take("%%")) {
      return text;
    }
    text += '%';
  }
}

// What a size or a span of time sorts by before its text; 0 for anything else.
std::int64_t amount_in(const std::string& text) {
  if (text.empty() || !is_digit(text.front())) {
    return 0;
  }
  if (is_letter(text.back())) {
    return parse_size(text).value_or(Megabytes{}).value;
  }
  return text.contains(':') && text.find_first_not_of("0123456789:-") == std::string::npos ? std::ssize(text) : 0;
}

}  // namespace

Options TableStyle::options() {
  const auto delimit = [this](bool at_end) -> Handler {
    return effect([this, at_end](const Given&) {
      delimited = true;
      ends_with_delimiter = at_end;
    });
  };
  return {honoured("-n --noheader", "", "Print no header", assign(header, false)),
          honoured("-p --parsable", "", "End each field with |", delimit(true)),
          honoured("-P --parsable2", "", "Put | between fields", delimit(false)),
          honoured("--delimiter", "TEXT", "Use this in place of |", store(delimiter))};
}

Layout Layout::all_letters(const Headings& headings) {
  Layout layout;
  for (const char letter : std::string_view{"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"}) {
    if (const auto field = field_with_letter(letter, headings)) {
      layout.slots_.push_back({.field = *field, .heading = headings[*field], .suffix = "|"});
    }
  }
  layout.slots_.back().suffix.clear();
  return layout;
}

Result<Layout> Layout::by_letters(std::string_view format, const Headings& headings) {
  if (equal_ignoring_case(format, "%all")) {
    return all_letters(headings);
  }
  Layout layout;
  Scanner in{format};
  layout.prefix_ = take_literal(in);
  while (in.take("%")) {
    in.take("-");
    Slot slot{.align = in.take(".") ? Align::right : Align::left};
    slot.width = TRY(take_width(in));
    slot.field = TRY(field_with_letter(in.next(), headings));
    slot.heading = headings[slot.field];
    slot.suffix = take_literal(in);
    layout.slots_.push_back(std::move(slot));
  }
  return layout;
}

Result<Layout> Layout::by_names(std::string_view format, const Headings& headings) {
  constexpr std::size_t default_width = 20;
  if (equal_ignoring_case(format, "all")) {
    return all_letters(headings);
  }
  Layout layout;
  for (const std::string& item : words(format, ",")) {
    Scanner in{item};
    Slot slot{.width = default_width};
    slot.field = TRY(field_with_name(trim(in.take_while([](char c) { return c != ':'; })), headings));
    slot.heading = headings[slot.field];
    if (in.take(":")) {
      slot.align = in.take(".") ? Align::right : Align::left;
      slot.width = TRY(take_width(in));
      slot.suffix = in.rest();
    }
    layout.slots_.push_back(std::move(slot));
  }
  return layout;
}

Result<Layout> Layout::table(std::string_view format, const Headings& headings, const TableStyle& style) {
  Layout layout;
  layout.ruled_ = !style.delimited;
  layout.delimiter_ = style.delimited ? style.delimiter : "";
  for (const std::string& item : words(format, ", \t\r\n")) {
    const Words pieces = split(item, '%');
    const bool all = equal_ignoring_case(pieces.front(), "all");
    const std::size_t first = all ? 0 : TRY(field_with_name(pieces.front(), headings));
    for (std::size_t field = first; field < (all ? headings.size() : first + 1); ++field) {
      const std::int64_t asked = pieces.size() > 1 ? TRY(parse_integer(pieces[1], -widest_column, widest_column)) : 0;
      const std::int64_t width = asked == 0 ? headings[field].width : asked;
      layout.slots_.push_back({.field = field,
                               .heading = headings[field],
                               .width = style.delimited ? 0 : static_cast<std::size_t>(std::abs(width)),
                               .align = width < 0 ? Align::left : Align::right,
                               .suffix = style.delimited ? style.delimiter : " "});
    }
  }
  if (layout.slots_.empty()) {
    return bad_usage("the format names no field");
  }
  if (style.delimited && !style.ends_with_delimiter) {
    layout.slots_.back().suffix.clear();
  }
  return layout;
}

std::vector<std::size_t> Layout::fields() const { return transformed(slots_, &Slot::field); }

bool Layout::shows(char letter) const {
  return std::ranges::any_of(slots_, [&](const Slot& slot) { return slot.heading.letter == letter; });
}

std::string Layout::header() const {
  std::string titles = prefix_;
  std::string rules;
  for (const Slot& slot : slots_) {
    const std::string title = delimited_field(title_of(slot.heading), delimiter_);
    titles += (slot.width == 0 ? title : padded(clipped(title, slot.width), slot.width, slot.align)) + slot.suffix;
    rules += std::string(slot.width, '-') + slot.suffix;
  }
  return titles + '\n' + (ruled_ ? rules + '\n' : "");
}

std::string Layout::line(const std::function<std::string(std::size_t field)>& value) const {
  // Other text between fields is no sure sign of a delimiter: "%i:%M" must leave the colons in a time.
  const bool has_bars = std::ranges::any_of(slots_, [](const Slot& slot) { return trim(slot.suffix) == "|"; });
  const std::string_view delimiter = has_bars ? "|" : std::string_view{delimiter_};
  std::string text = prefix_;
  for (const Slot& slot : slots_) {
    std::string cell = delimited_field(printable(value(slot.field)), delimiter);
    if (slot.width > 0 && display_width(cell) > slot.width) {
      cell = ruled_ ? clipped(cell, slot.width - 1) + '+' : clipped(cell, slot.width);
    }
    text += padded(cell, slot.width, slot.align);
    text += slot.suffix;
  }
  return text + '\n';
}

FormatChoice::FormatChoice(const char* letters_variable, const char* names_variable)
    : format_(environment_variable(letters_variable)), by_names_(!format_) {
  if (by_names_ && names_variable != nullptr) {
    format_ = environment_variable(names_variable);
  }
}

Options FormatChoice::options() {
  const auto choose = [this](bool by_names) -> Handler {
    return effect([this, by_names](const Given& given) {
      format_ = given.value();
      by_names_ = by_names;
    });
  };
  return {honoured("-o --format", "FORMAT", "Fields as %[.][WIDTH]LETTER, or %all", choose(false)),
          honoured("-O --Format", "FIELD,...", "Fields as NAME[:[.][WIDTH][SUFFIX]]", choose(true))};
}

Result<Layout> FormatChoice::layout(std::string_view default_letters, const Headings& headings) const {
  if (format_ && by_names_) {
    return Layout::by_names(*format_, headings);
  }
  return Layout::by_letters(format_ ? *format_ : default_letters, headings);
}

void print_field_names(const Headings& headings) {
  constexpr std::size_t columns = 4;
  for (std::size_t field = 0; field < headings.size(); ++field) {
    const bool ends_line = (field + 1) % columns == 0 || field + 1 == headings.size();
    print_text(fmt::format("{:19}{}", first_name(headings[field]), ends_line ? '\n' : ' '));
  }
}

Result<SortOrder> SortOrder::parse(std::string_view letters, const Headings& headings) {
  SortOrder order;
  bool descending = false;
  for (const char letter : letters) {
    if (letter == '-' && !descending) {
      descending = true;
    } else if (letter != ',' && letter != '+' && letter != '#' && !is_blank(letter)) {
      const std::size_t field = TRY(field_with_letter(letter, headings));
      order.by_.push_back({field, std::exchange(descending, false)});
    }
  }
  return descending ? Result<SortOrder>{bad_usage("a field must follow the - of a sort order")} : order;
}

// Numbers inside names sort by their values, since each is led by its length.
std::string SortOrder::key_of(const std::string& value, bool descending) {
  constexpr std::size_t longest_number = 255;
  const std::int64_t amount = amount_in(value);
  const std::string text = amount == 0 ? value : fmt::format("{} {}", amount, value);
  std::string key;
  for (Scanner in{text}; !in.done();) {
    if (!is_digit(in.peek())) {
      key += in.next();
      continue;
    }
    in.take_while([](char c) { return c == '0'; });
    const std::string_view digits = in.take_while(is_digit);
    key.append(1, '0').append(1, static_cast<char>(std::min(digits.size(), longest_number))).append(digits);
  }
  key += '\0';
  if (descending) {
    std::ranges::for_each(key, [](char& byte) { byte = static_cast<char>(0xff - static_cast<unsigned char>(byte)); });
  }
  return key;
}

}  // namespace allot::slurm
