#include "worker/host/remove_tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <memory>
#include <vector>

#include "common/system/fd.h"
#include "common/system/host.h"

namespace allot::worker {
namespace {

std::vector<std::string> names_in(int directory) {
  std::vector<std::string> names;
  const std::unique_ptr<DIR, int (*)(DIR*)> stream{::fdopendir(::fcntl(directory, F_DUPFD_CLOEXEC, 0)), ::closedir};
  while (const auto* entry = stream ? ::readdir(stream.get()) : nullptr) {
    if (const std::string_view name = entry->d_name; name != "." && name != "..") {
      names.emplace_back(name);
    }
  }
  return names;
}

// Whatever is mounted on it makes rmdir say EBUSY, a bind mount of the same file system too.
bool needs_emptying(int parent, const std::string& name) {
  if (::unlinkat(parent, name.c_str(), 0) == 0 || errno != EISDIR) {
    return false;
  }
  return ::unlinkat(parent, name.c_str(), AT_REMOVEDIR) != 0 && (errno == ENOTEMPTY || errno == EEXIST);
}

Fd enter(int parent, const std::string& name) {
  if (own_uid() != root_uid) {
    ::fchmodat(parent, name.c_str(), 0700, AT_SYMLINK_NOFOLLOW);
  }
  return Fd{::openat(parent, name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)};
}

// What lies too deep is moved to the top and removed from there, which bounds the descriptors and the stack.
class Remover {
 public:
  explicit Remover(int top) : top_(top), waiting_(names_in(top)) {}

  void empty_top() {
    while (!waiting_.empty()) {
      const auto name = std::move(waiting_.back());
      waiting_.pop_back();
      remove(top_, name, 0);
    }
  }

 private:
  static constexpr int deepest = 32;

  void remove(int parent, const std::string& name, int depth) {
    const Fd directory = needs_emptying(parent, name) ? enter(parent, name) : Fd{};
    if (!directory) {
      return;
    }
    if (depth == deepest) {
      waiting_.push_back(fmt::format(".{:x}", random_number()));
      ::renameat(parent, name.c_str(), top_, waiting_.back().c_str());
      return;
    }
    for (const auto& entry : names_in(directory.get())) {
      remove(directory.get(), entry, depth + 1);
    }
    ::unlinkat(parent, name.c_str(), AT_REMOVEDIR);
  }

  int top_;
  std::vector<std::string> waiting_;
};

}  // namespace

bool remove_tree(const std::string& path) {
  if (const Fd top = needs_emptying(AT_FDCWD, path) ? enter(AT_FDCWD, path) : Fd{}) {
    Remover{top.get()}.empty_top();
  }
  return ::rmdir(path.c_str()) == 0 || errno == ENOENT;
}

}  // namespace allot::worker
