#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "common/text/json.h"
#include "common/text/lists.h"

// One table gives both an object's JSON and its JSON Schema, so that the two cannot differ.
namespace allot {

// A schema, from the C++ type of a value.
struct JsonType {
  std::string_view name;
  bool may_be_null = false;
  std::vector<Json::Member> keywords;

  [[nodiscard]] Json json(std::string_view description = {}) const;
};

// Both for one type of value.
template <class Value>
struct JsonCoding {
  static JsonType type() {
    return {std::is_same_v<Value, bool>       ? "boolean"
            : std::is_integral_v<Value>       ? "integer"
            : std::is_floating_point_v<Value> ? "number"
                                              : "string"};
  }
  static Json json(const Value& value) { return value; }
};

template <class Value>
  requires std::is_same_v<Value, Time> || std::is_same_v<Value, Duration>
struct JsonCoding<Value> {
  static JsonType type() { return {"number"}; }
  static Json json(Value value) { return json_of(value); }
};

template <class Value>
struct JsonCoding<std::optional<Value>> {
  static JsonType type() {
    JsonType type = JsonCoding<Value>::type();
    type.may_be_null = true;
    return type;
  }
  static Json json(const std::optional<Value>& value) { return value ? JsonCoding<Value>::json(*value) : Json(); }
};

template <class Item>
struct JsonCoding<std::vector<Item>> {
  static JsonType type() { return {"array", false, {{"items", JsonCoding<Item>::type().json()}}}; }
  static Json json(const std::vector<Item>& items) { return transformed(items, JsonCoding<Item>::json); }
};

template <class Item>
struct JsonCoding<std::map<std::string, Item>> {
  static JsonType type() { return {"object", false, {{"additionalProperties", JsonCoding<Item>::type().json()}}}; }
  static Json json(const std::map<std::string, Item>& items) {
    return Json::object(transformed(
        items, [](const auto& entry) { return Json::Member{entry.first, JsonCoding<Item>::json(entry.second)}; }));
  }
};

// The schema of an object that has all of `always`, and may have `sometimes`.
Json object_schema(const std::vector<Json::Member>& always, const std::vector<Json::Member>& sometimes = {});

template <class Object>
struct Shape {
  struct Key {
    // `get` is a member of Object, or a function of it.
    template <class Get, class Value = std::remove_cvref_t<std::invoke_result_t<Get, const Object&>>>
    Key(std::string_view key, Get get, std::string_view about = {})
        : name(key),
          description(about),
          type(JsonCoding<Value>::type),
          value([get](const Object& object) { return JsonCoding<Value>::json(std::invoke(get, object)); }) {}

    std::string_view name;
    std::string_view description;
    JsonType (*type)();
    std::function<Json(const Object&)> value;
  };

  std::vector<Key> keys;

  [[nodiscard]] std::vector<Json::Member> members(const Object& object) const {
    return transformed(keys, [&](const Key& key) { return Json::Member{key.name, key.value(object)}; });
  }
  Json operator()(const Object& object) const { return Json::object(members(object)); }

  [[nodiscard]] std::vector<Json::Member> properties() const {
    return transformed(keys, [](const Key& key) { return Json::Member{key.name, key.type().json(key.description)}; });
  }
  [[nodiscard]] Json schema() const { return object_schema(properties()); }
};

inline std::optional<std::string> unless_empty(const std::string& text) {
  return text.empty() ? std::nullopt : std::optional{text};
}

}  // namespace allot
