#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/options/option.h"
#include "common/text/json.h"
#include "gateway/http/message.h"

// What a route takes in its query or its body. The same rows check a request and describe it in the OpenAPI document.
namespace allot::gateway {

enum class Form {
  flag,
  text,
  whole,       // from `least` to `most`
  value,       // text or a number
  list,        // one such, or a list of them, which is given as one with commas
  repeated,    // the same, given one by one
  pairs,       // the same, or an object, given as NAME=VALUE
  words,       // a list of texts, given together
  dictionary,  // an object of texts, given together as NAME=VALUE
  parts,       // a list of objects of `inner`, each given after this flag, and after all else
};

enum class Need { optional, required, either /* exactly one of these */ };

struct Input {
  std::string name;
  std::string description;
  Form form = Form::text;
  Need need = Need::optional;
  std::string_view beginnings;  // not empty: a text must begin with one of these characters
  Words choices;
  std::int64_t least = 0;
  std::int64_t most = (std::int64_t{1} << 53U) - 1;  // which every reader of JSON can hold
  std::vector<Input> inner;
};

// Inputs that have been checked, in their rows' order. A flag that is false, and a null, are left out.
struct Arguments {
  std::vector<Given> given;

  [[nodiscard]] bool has(std::string_view name) const;
  [[nodiscard]] Words all(std::string_view name) const;
  [[nodiscard]] std::optional<std::string> text(std::string_view name) const;
  [[nodiscard]] Words list(std::string_view name) const;  // split at commas
  [[nodiscard]] std::optional<std::uint64_t> whole(std::string_view name) const;
};

// These two fail only for what the schemas below rule out.
Result<Arguments> read_query(std::span<const Input> inputs, const Fields& query);
Result<Arguments> read_body(std::span<const Input> inputs, std::string_view json);

Json parameter_schema(const Input& input);
Json body_schema(std::span<const Input> inputs);

// A row for each long name in a command's table, with _ for -.
std::vector<Input> inputs_for(const Options& options);

// What was given for those rows, under the options' own names.
std::vector<Given> options_among(const Arguments& arguments, const Options& options);

}  // namespace allot::gateway
