#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "common/model/error.h"

// A fuzzer is a group of parsers, one of which is picked by the first byte of its input.
namespace allot::fuzz {

struct Parser {
  std::string name;
  // A finding is a crash, a sanitizer's report or a broken invariant().
  std::function<bool(std::string_view input)> accepts;
  // Where fuzzing starts from. An ordinary test sees to it that they stay acceptable.
  std::vector<std::string> samples;
};

using Parsers = std::vector<Parser>;

struct Fuzzer {
  std::string_view name;
  Parsers (*parsers)();
};

// Each program has its own.
std::vector<Fuzzer> fuzzers();

// While one exists, our code can open no file, start no process and reach no socket. A submit file may name all three.
class Confinement {
 public:
  Confinement();
  Confinement(const Confinement&) = delete;
  Confinement& operator=(const Confinement&) = delete;
  ~Confinement();
};

// For a function of text that gives a Result.
template <class Parse>
auto parses(Parse parse) {
  return [parse = std::move(parse)](std::string_view text) {
    const Confinement confinement;
    return parse(text).has_value();
  };
}

// The same, where what `write` makes of a value must parse to that value.
template <class Parse, class Write>
auto round_trips(Parse parse, Write write) {
  return [parse, write](std::string_view text) {
    const auto value = parse(text);
    invariant(!value || parse(std::invoke(write, *value)) == value.value(), "what is written must parse back");
    return value.has_value();
  };
}

}  // namespace allot::fuzz
