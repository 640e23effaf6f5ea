#include <algorithm>
#include <charconv>
#include <cmath>

#include <nlohmann/json.hpp>

#include "common/model/try.h"
#include "common/text/lists.h"
#include "common/text/strings.h"
#include "gateway/api/inputs.h"

namespace allot::gateway {
namespace {

using Value = nlohmann::json;

// Each value costs far more memory than its bytes, and each level a frame of the stack.
class Bounds final : public Value::json_sax_t {
 public:
  std::string objection;

  bool null() override { return count(); }
  bool boolean(bool /*value*/) override { return count(); }
  bool number_integer(number_integer_t /*value*/) override { return count(); }
  bool number_unsigned(number_unsigned_t /*value*/) override { return count(); }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return count(); }
  bool string(string_t& /*value*/) override { return count(); }
  bool binary(binary_t& /*value*/) override { return count(); }
  bool key(string_t& /*value*/) override { return true; }
  bool start_object(std::size_t /*size*/) override { return count(1); }
  bool start_array(std::size_t /*size*/) override { return count(1); }
  bool end_object() override { return count(-1); }
  bool end_array() override { return count(-1); }
  bool parse_error(std::size_t position, const std::string& /*token*/, const Value::exception& /*error*/) override {
    objection = fmt::format("the body is not JSON, from about byte {} on", position);
    return false;
  }

 private:
  bool count(int deeper = 0) {
    constexpr int most_levels = 8;
    constexpr int most_values = 100'000;
    depth_ += deeper;
    if (depth_ > most_levels || ++values_ > most_values) {
      objection = fmt::format("a body has at most {} values, in {} levels", most_values, most_levels);
    }
    return objection.empty();
  }

  int depth_ = 0;
  int values_ = 0;
};

Result<std::string> text_in(const Input& input, const Value& value) {
  if (!value.is_string()) {
    return fail("expected text, and not {}", value.type_name());
  }
  const auto& text = value.get_ref<const std::string&>();
  if (!input.choices.empty() && std::ranges::find(input.choices, text) == input.choices.end()) {
    return fail("expected {}, and not {}", join(input.choices, " or "), in_quotes(text));
  }
  if (!input.beginnings.empty() && (text.empty() || !input.beginnings.contains(text.front()))) {
    return fail({.cause = fmt::format("{} cannot be understood", in_quotes(text)), .remedy = input.description});
  }
  return text;
}

Result<std::string> value_in(const Input& input, const Value& value) {
  if (!value.is_number()) {
    return value.is_string() ? text_in(input, value) : fail("expected text or a number, and not {}", value.type_name());
  }
  const auto number = value.get<double>();
  if (number < static_cast<double>(input.least)) {
    return fail("{} is less than {}", number, input.least);
  }
  return value.is_number_float() ? fmt::format("{}", number) : value.dump();
}

Result<std::string> whole_in(const Input& input, const Value& value) {
  const double number = value.is_number() ? value.get<double>() : NAN;
  if (std::floor(number) != number || number < static_cast<double>(input.least) ||
      number > static_cast<double>(input.most)) {
    return fail("expected a whole number from {} to {}", input.least, input.most);
  }
  return std::to_string(static_cast<std::int64_t>(number));
}

// Of a list, or as NAME=VALUE of an object.
Result<Words> items_in(const Input& input, const Value& value,
                       Result<std::string> (*read)(const Input&, const Value&)) {
  Words items;
  for (auto item = value.begin(); item != value.end(); ++item) {
    items.push_back((value.is_object() ? item.key() + "=" : "") + TRY(read(input, *item)));
  }
  return items;
}

Result<> add_object(Arguments& arguments, std::span<const Input> inputs, const Value& object);

Result<> add_parts(Arguments& arguments, const Input& input, const Value& value) {
  if (!value.is_array()) {
    return fail("expected a list of objects");
  }
  for (const Value& part : value) {
    arguments.given.push_back({input.name});
    TRY(add_object(arguments, input.inner, part));
  }
  return {};
}

Result<> add_value(Arguments& arguments, const Input& input, const Value& value) {
  const auto give = [&](Result<Words> values) -> Result<> {
    Words all = TRY(std::move(values));
    arguments.given.push_back({input.name, std::move(all)});
    return {};
  };
  const auto give_one = [&](const Result<std::string>& text) { return text ? give(Words{*text}) : fail(text.error()); };
  switch (input.form) {
    case Form::flag:
      return !value.is_boolean() ? fail("expected true or false") : value.get<bool>() ? give(Words{}) : Result<>{};
    case Form::text:
      return give_one(text_in(input, value));
    case Form::whole:
      return give_one(whole_in(input, value));
    case Form::words:
      if (!value.is_array() || std::cmp_less(value.size(), input.least)) {
        return fail("expected a list of texts{}", input.least > 0 ? ", and not an empty one" : "");
      }
      return give(items_in(input, value, text_in));
    case Form::dictionary:
      return value.is_object() ? give(items_in(input, value, text_in)) : fail("expected an object");
    case Form::parts:
      return add_parts(arguments, input, value);
    default:
      break;
  }
  const bool has_items = value.is_array() ? input.form != Form::value : value.is_object() && input.form == Form::pairs;
  if (!has_items) {
    return give_one(value_in(input, value));
  }
  Words items = TRY(items_in(input, value, value_in));
  if (input.form == Form::list && !items.empty()) {
    items = {join(items, ",")};
  }
  for (std::string& item : items) {
    arguments.given.push_back({input.name, {std::move(item)}});
  }
  return {};
}

Result<> add_object(Arguments& arguments, std::span<const Input> inputs, const Value& object) {
  if (!object.is_object()) {
    return fail("expected a JSON object, and not {}", object.type_name());
  }
  const Words names = transformed(inputs, &Input::name);
  for (auto member = object.begin(); member != object.end(); ++member) {
    if (std::ranges::find(names, member.key()) == names.end()) {
      return fail({.cause = fmt::format("there is no {}{}", in_quotes(member.key()), did_you_mean(member.key(), names)),
                   .remedy = "/api/v1/openapi.json says what each route takes"});
    }
  }
  Words either;
  std::size_t chosen = 0;
  for (const Input& input : inputs) {
    const auto value = object.find(input.name);
    if (input.need == Need::either) {
      either.push_back(input.name);
      chosen += value != object.end() ? 1 : 0;
    }
    if (value == object.end() && input.need == Need::required) {
      return fail({.cause = fmt::format("{} is missing", input.name), .remedy = input.description});
    }
    if (value != object.end() && (input.need != Need::optional || !value->is_null())) {
      TRY(within(input.name, add_value(arguments, input, *value)));
    }
  }
  return either.empty() || chosen == 1 ? Result<>{} : fail("give either {}", join(either, " or "));
}

// What cannot be read as its form stays text, and is refused as such.
Value value_of_parameter(Form form, const std::string& text) {
  const std::string word = lower(text);
  if (form == Form::flag && (word == "true" || word == "false" || word == "1" || word == "0")) {
    return word == "true" || word == "1";
  }
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return form == Form::whole && error == std::errc{} && end == text.data() + text.size() ? Value(number) : Value(text);
}

}  // namespace

Result<Arguments> read_query(std::span<const Input> inputs, const Fields& query) {
  Value object = Value::object();
  for (const auto& [name, text] : query.values) {
    const auto input = std::ranges::find(inputs, name, &Input::name);
    object[name] = value_of_parameter(input == inputs.end() ? Form::text : input->form, text);
  }
  Arguments arguments;
  TRY(within("the query", add_object(arguments, inputs, object)));
  return arguments;
}

Result<Arguments> read_body(std::span<const Input> inputs, std::string_view json) {
  json = trim(json).empty() ? "{}" : json;
  if (Bounds bounds; !Value::sax_parse(json, &bounds)) {
    return fail("{}", bounds.objection);
  }
  Arguments arguments;
  TRY(add_object(arguments, inputs, Value::parse(json)));
  return arguments;
}

}  // namespace allot::gateway
