#include "client/commands/cluster/master_program.h"

#include <unistd.h>

#include "common/system/process.h"
#include "common/text/lists.h"

namespace allot {

Result<int> exec_master(Words arguments) {
  arguments.insert(arguments.begin(), sibling_program("allot-master"));
  std::vector<char*> pointers = transformed(arguments, [](std::string& argument) { return argument.data(); });
  pointers.push_back(nullptr);
  ::execv(pointers.front(), pointers.data());
  return fail_errno("run", arguments.front());
}

}  // namespace allot
