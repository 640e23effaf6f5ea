#include <unistd.h>

#include <algorithm>
#include <iterator>

#include "common/model/try.h"
#include "common/system/files.h"
#include "worker/container/runtime.h"

namespace allot::worker {
namespace {

class Apptainer final : public Runtime {
 public:
  Apptainer(const ContainerOrder& order, const ContainerFiles& files) : Runtime(order, files) {
    set_variable("APPTAINER_TMPDIR", state());
    set_variable("APPTAINER_CACHEDIR", state());
  }

  // As a folder, which is quicker to make than a SIF file, and needs no FUSE.
  Result<> fetch(const std::string& url, const std::string& folder) override {
    TRY(run({order().runtime, "--silent", "--nocolor", "build", "--sandbox", "--fix-perms", "--disable-cache",
             folder + "/root", url}));
    return {};
  }

  [[nodiscard]] Result<LocalImage> fetched(const std::string& folder) const override {
    return LocalImage{.path = folder + "/root", .entrypoint = {std::string{runscript}}};
  }

  Result<std::vector<std::string>> command_for(const LocalImage& image, std::vector<Mount> mounts,
                                               const std::vector<std::string>& command) override {
    std::vector<std::string> line{order().runtime,           "--silent", "--nocolor", "exec", "--cleanenv",
                                  "--no-mount=home,cwd,tmp", "--pwd=/"};
    line.emplace_back("--userns");  // a setuid Apptainer would make none, and then only root could join
    if (::access("/dev/fuse", R_OK | W_OK) != 0 && !path_exists(image.path + "/.")) {
      line.emplace_back("--unsquash");
    }
    if (order().nvidia) {
      line.emplace_back("--nv");
    }
    if (order().amd) {
      line.emplace_back("--rocm");
    }
    std::ranges::transform(mounts, std::back_inserter(line), mount_option);
    line.push_back(image.path);
    line.insert(line.end(), command.begin(), command.end());
    return line;
  }

  Result<> clean_up() override { return {}; }
};

}  // namespace

std::unique_ptr<Runtime> make_apptainer(const ContainerOrder& order, const ContainerFiles& files) {
  return std::make_unique<Apptainer>(order, files);
}

}  // namespace allot::worker
