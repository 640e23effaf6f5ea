#pragma once

#include "client/output/console.h"
#include "common/text/json.h"

namespace allot {

// Prints an array as its items come, one a line. A listing that fails before its first item prints nothing.
class JsonArray {
 public:
  void add(const Json& item) {
    print_text(empty_ ? "[\n  " : ",\n  ");
    print_text(item.text());
    empty_ = false;
  }
  void finish() const { print_text(empty_ ? "[]\n" : "\n]\n"); }

 private:
  bool empty_ = true;
};

template <class Range, class Function>
void print_json_array(const Range& items, const Function& json_of_item) {
  JsonArray array;
  for (const auto& item : items) {
    array.add(json_of_item(item));
  }
  array.finish();
}

}  // namespace allot
