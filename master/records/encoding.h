#pragma once

#include <endian.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

#include "common/model/ids.h"
#include "common/model/time.h"
#include "common/protocol/codec.h"
#include "master/store/tables.h"

// Between records and the bytes of the tables. Only this folder includes it.
namespace allot {

// Big-endian, so that keys sort as their numbers do.
template <class Number>
std::string key_part(Number number) {
  const std::uint64_t bytes = htobe64(static_cast<std::uint64_t>(number));
  return {reinterpret_cast<const char*>(&bytes), sizeof bytes};
}

inline std::string key_part(Time time) { return key_part(std::max<std::int64_t>(time.time_since_epoch().count(), 0)); }
inline std::string key_part(RunId run) { return key_part(run.task) + key_part(run.attempt); }

inline constexpr std::size_t key_part_bytes = sizeof(std::uint64_t);

// The parts of a key count from 0.
inline std::uint64_t number_in(std::string_view key, std::size_t part) {
  std::uint64_t bytes = 0;
  if (key.size() < (part + 1) * key_part_bytes) {
    throw StoreFailure{"a key is cut short"};
  }
  std::memcpy(&bytes, &key[part * key_part_bytes], sizeof bytes);
  return be64toh(bytes);
}

inline Time time_in(std::string_view key, std::size_t part) { return Time{Duration{number_in(key, part)}}; }

template <class Record>
Record decoded(std::string_view bytes) {
  auto record = decode<Record>(bytes);
  if (!record) {
    throw StoreFailure{"a record cannot be read: " + record.error().cause};
  }
  return *std::move(record);
}

template <class Record>
std::optional<Record> decoded_if_any(const std::optional<std::string>& bytes) {
  return bytes ? std::optional{decoded<Record>(*bytes)} : std::nullopt;
}

}  // namespace allot
