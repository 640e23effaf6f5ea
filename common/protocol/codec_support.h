#pragma once

#include <concepts>
#include <functional>
#include <iterator>
#include <map>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include <capnp/any.h>

#include "common/model/capability.h"
#include "common/model/overloaded.h"
#include "common/model/resources.h"
#include "common/model/task_set.h"
#include "common/model/time.h"
#include "common/protocol/codec.h"
#include "common/protocol/decode_into.h"
#include "common/protocol/model.capnp.h"

// The leaves that generated codecs are made of. Nothing else includes this.
namespace allot::codec {

[[noreturn]] void refuse_unknown(const char* what);

// A list element can cost its sender one word and us a large struct, so what decoding allocates is bounded.
class Budget {
 public:
  explicit Budget(std::size_t bytes) : left_(bytes) {}
  void spend(std::size_t bytes);

 private:
  std::size_t left_;
};

std::string build_message(const std::function<void(capnp::AnyPointer::Builder)>& fill);
Result<> read_message(std::string_view bytes, const std::function<void(capnp::AnyPointer::Reader, Budget&)>& take);

// Writing

template <class T>
concept Plain = std::is_arithmetic_v<T>;

template <Plain T>
T to_wire(T number) {
  return number;
}
template <NumericId Id>
auto to_wire(Id id) {
  return std::to_underlying(id);
}
template <class Tag>
std::int64_t to_wire(Quantity<Tag> quantity) {
  return quantity.value;
}
inline std::uint64_t to_wire(Capabilities set) { return set.bits(); }
inline std::int64_t to_wire(Duration span) { return span.count(); }
inline std::int64_t to_wire(Time time) { return time.time_since_epoch().count(); }
inline capnp::Data::Reader to_wire(const std::string& text) {
  return {reinterpret_cast<const capnp::byte*>(text.data()), text.size()};
}

template <class T>
const T* present(const std::optional<T>& value) {
  return value ? &*value : nullptr;
}
template <class T>
const T* present(const T& value) {
  if constexpr (requires { value.begin(); }) {
    return value.empty() ? nullptr : &value;
  }
  return &value;
}

template <class Items>
unsigned length(const Items& items) {
  return static_cast<unsigned>(std::distance(items.begin(), items.end()));
}

inline void write(double in, schema::Real::Builder out) { out.setValue(in); }

template <class T>
  requires(!std::floating_point<T>)
void write(const T& in, schema::Number::Builder out) {
  out.setValue(static_cast<std::int64_t>(to_wire(in)));
}

template <class Entry, class Builder>
  requires std::same_as<Builder, schema::Label::Builder> || std::same_as<Builder, schema::Count::Builder>
void write(const Entry& in, Builder out) {
  out.setKey(to_wire(in.first));
  out.setValue(to_wire(in.second));
}

// Reading

template <Plain In, class Out>
  requires Plain<Out> || NumericId<Out>
void read(In in, Out& out, Budget& /*budget*/) {
  out = static_cast<Out>(in);
}
template <class Tag>
void read(std::int64_t in, Quantity<Tag>& out, Budget& /*budget*/) {
  out.value = in;
}
inline void read(std::uint64_t in, Capabilities& out, Budget& /*budget*/) { out = Capabilities::from_bits(in); }
inline void read(std::int64_t in, Duration& out, Budget& /*budget*/) { out = Duration{in}; }
inline void read(std::int64_t in, Time& out, Budget& /*budget*/) { out = Time{Duration{in}}; }
inline void read(capnp::Data::Reader in, std::string& out, Budget& /*budget*/) {
  out.assign(in.asChars().begin(), in.size());
}

template <class T>
T& made(std::optional<T>& value) {
  return value ? *value : value.emplace();
}
template <class T>
T& made(T& value) {
  return value;
}

// These two are for a field that is absent, since what is read may take the place of an earlier value.
template <class T>
void clear(T& value) {
  if constexpr (requires { value.clear(); }) {
    value.clear();
  } else {
    value = {};
  }
}

template <class Twin, class Member>
void reset(Twin& out, Member Twin::* member) {
  if constexpr (requires { (out.*member).reset(); }) {
    (out.*member).reset();
  } else {
    out.*member = Twin{}.*member;  // the writer was older than the field
  }
}

inline void read(schema::Real::Reader in, double& out, Budget& /*budget*/) { out = in.getValue(); }

template <class T>
void read(schema::Number::Reader in, T& out, Budget& budget) {
  read(in.getValue(), out, budget);
}

template <class List, class Item>
void read(List in, std::vector<Item>& out, Budget& budget) {
  budget.spend(in.size() * sizeof(Item));
  out.resize(in.size());
  for (auto next = out.begin(); auto item : in) {
    read(item, *next++, budget);
  }
}

template <class List, class Value>
void read(List in, std::map<std::string, Value>& out, Budget& budget) {
  out.clear();
  for (auto entry : in) {
    std::string key;
    read(entry.getKey(), key, budget);
    read(entry.getValue(), out[std::move(key)], budget);
  }
}

inline void read(capnp::List<schema::TaskRange>::Reader in, TaskSet& out, Budget& /*budget*/) {
  out = {};
  for (auto range : in) {
    out.insert(TaskRange{JobId{range.getFirst()}, range.getCount()});
  }
}

// Whole messages

template <class Wire, class T>
std::string encode_as(const T& value) {
  return build_message([&](capnp::AnyPointer::Builder root) { write(value, root.initAs<Wire>()); });
}

template <class Wire, class T>
Result<> read_as(std::string_view bytes, T& value) {
  return read_message(bytes,
                      [&](capnp::AnyPointer::Reader root, Budget& budget) { read(root.getAs<Wire>(), value, budget); });
}

template <class Wire, class T>
Result<T> decode_as(std::string_view bytes) {
  Result<T> value;
  if (const auto outcome = read_as<Wire>(bytes, *value); !outcome) {
    value = fail(outcome.error());
  }
  return value;
}

}  // namespace allot::codec
