#include "gateway/api/inputs.h"

#include <algorithm>

#include "client/library/shape.h"
#include "common/model/try.h"
#include "common/text/strings.h"

namespace allot::gateway {
namespace {

JsonType text_type(const Input& input) {
  JsonType type{"string"};
  if (!input.beginnings.empty()) {
    type.keywords.push_back({"pattern", fmt::format("^[{}]", input.beginnings)});
  }
  if (!input.choices.empty()) {
    type.keywords.push_back({"enum", input.choices});
  }
  return type;
}

Json any_of(const std::vector<JsonType>& types, std::string_view description = {}) {
  if (types.size() == 1) {
    return types.front().json(description);
  }
  std::vector<Json::Member> members{{"anyOf", transformed(types, [](const JsonType& type) { return type.json(); })}};
  if (!description.empty()) {
    members.push_back({"description", description});
  }
  return Json::object(members);
}

// As body.cpp checks them.
std::vector<JsonType> types_of(const Input& input) {
  const JsonType text = text_type(input);
  const JsonType number{"number", false, {{"minimum", input.least}}};
  const Json value = any_of({text, number});
  const JsonType list{"array", false, {{"items", value}}};
  switch (input.form) {
    case Form::flag:
      return {{"boolean"}};
    case Form::text:
      return {text};
    case Form::whole:
      return {{"integer", false, {{"minimum", input.least}, {"maximum", input.most}}}};
    case Form::value:
      return {text, number};
    case Form::list:
    case Form::repeated:
      return {text, number, list};
    case Form::pairs:
      return {text, number, list, {"object", false, {{"additionalProperties", value}}}};
    case Form::words:
      return {{"array", false, {{"items", text.json()}, {"minItems", input.least}}}};
    case Form::dictionary:
      return {{"object", false, {{"additionalProperties", text.json()}}}};
    case Form::parts:
      return {{"array", false, {{"items", body_schema(input.inner)}}}};
  }
  std::unreachable();
}

// The tables tell a list by its placeholder, but not an option that adds up.
Form form_of(const Option& option) {
  const auto is_one_of = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::any_of(names, [&](std::string_view name) { return option.is_called(name); });
  };
  return option.value.empty()                                        ? Form::flag
         : is_one_of({"--env", "--label", "--resource"})             ? Form::pairs
         : is_one_of({"--on", "--send", "--fetch", "--mount"})       ? Form::repeated
         : option.value.ends_with(",...") || option.value == "NODES" ? Form::list
                                                                     : Form::value;
}

// The letters with which a value of this placeholder can begin. Empty: any.
const char* beginnings_of(std::string_view kind) {
  return kind == "N" || kind == "N[-M]" ? "0123456789"
         : kind == "DURATION"           ? ".0123456789NUnu"
         : kind == "SIZE"               ? ".0123456789Aa"
                                        : "";
}

std::string with_replaced(std::string text, char from, char to) {
  std::ranges::replace(text, from, to);
  return text;
}

}  // namespace

bool Arguments::has(std::string_view name) const { return std::ranges::find(given, name, &Given::name) != given.end(); }

Words Arguments::all(std::string_view name) const {
  const auto found = std::ranges::find(given, name, &Given::name);
  return found == given.end() ? Words{} : found->values;
}

std::optional<std::string> Arguments::text(std::string_view name) const {
  const Words values = all(name);
  return values.empty() ? std::nullopt : std::optional{values.front()};
}

Words Arguments::list(std::string_view name) const { return words(text(name).value_or(""), ","); }

std::optional<std::uint64_t> Arguments::whole(std::string_view name) const {
  return text(name).transform([](const std::string& digits) -> std::uint64_t { return std::stoull(digits); });
}

Json parameter_schema(const Input& input) { return any_of(types_of(input)); }

Json body_schema(std::span<const Input> inputs) {
  std::vector<Json::Member> properties;
  Words required;
  std::vector<Json> either;
  for (const Input& input : inputs) {
    std::vector<JsonType> types = types_of(input);
    if (input.need == Need::optional) {
      types.push_back({"null"});
    } else if (input.need == Need::required) {
      required.push_back(input.name);
    } else {
      either.push_back(Json::object({{"required", Words{input.name}}}));
    }
    properties.push_back({input.name, any_of(types, input.description)});
  }
  std::vector<Json::Member> members{
      {"type", "object"}, {"properties", Json::object(properties)}, {"additionalProperties", false}};
  if (!required.empty()) {
    members.push_back({"required", required});
  }
  if (!either.empty()) {
    members.push_back({"oneOf", either});
  }
  return Json::object(members);
}

std::vector<Input> inputs_for(const Options& options) {
  std::vector<Input> inputs;
  for (const Option& option : options) {
    const bool has_sign = option.is_called("--priority");
    const std::string_view kind = option.value;
    for (const std::string& name : words(option.names)) {
      if (name.starts_with("--")) {
        inputs.push_back({.name = with_replaced(name.substr(2), '-', '_'),
                          .description = fmt::format("{}{}{}", kind, kind.empty() ? "" : ": ", option.help),
                          .form = form_of(option),
                          .beginnings = has_sign ? "-+0123456789" : beginnings_of(kind),
                          .least = has_sign ? INT32_MIN : 0});
      }
    }
  }
  return inputs;
}

std::vector<Given> options_among(const Arguments& arguments, const Options& options) {
  std::vector<Given> found;
  for (const Given& given : arguments.given) {
    if (std::string name = "--" + with_replaced(given.name, '_', '-'); find_option(options, name) != nullptr) {
      found.push_back({.name = std::move(name), .values = given.values});
    }
  }
  return found;
}

}  // namespace allot::gateway
