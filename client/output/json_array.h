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

}  // namespace allot
