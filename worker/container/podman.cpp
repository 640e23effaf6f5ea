#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <iterator>

#include "common/model/try.h"
#include "common/system/files.h"
#include "common/system/host.h"
#include "common/text/strings.h"
#include "worker/container/runtime.h"

namespace allot::worker {
namespace {

// Nothing of it is shared with the owner's own Podman, whose processes and locks the end of a job must not take.
constexpr std::string_view podman_settings = R"([engine]
cgroup_manager = "cgroupfs"
events_logger = "none"
lock_type = "file"
[network]
network_config_dir = '{}/network'
)";

// Podman would ask which registry a short name is in.
std::string with_registry(const std::string& name) {
  const std::string first = name.substr(0, name.find('/'));
  const bool names_one = name.contains('/') && (first.contains('.') || first.contains(':') || first == "localhost");
  return names_one ? name : "docker.io/" + name;
}

Result<std::vector<std::string>> read_list(const std::string& path) {
  std::vector<std::string> items = split(TRY(read_file(path)), '\0');
  if (!items.empty()) {
    items.pop_back();  // the newline after the last
  }
  return items;
}

// Podman makes its mount points in the root itself, and the image may be shared or another user's. So the root is a new
// folder, into which the image's entries are mounted. Only the folders that hold a mount point are made anew.
Result<> lay_out(const std::string& image, const std::string& root, const std::string& folder,
                 const std::vector<std::string>& taken, std::vector<Mount>& mounts) {
  namespace fs = std::filesystem;
  TRY(make_directories(root + folder, 0755));
  for (const std::string& name : list_directory(image + folder)) {
    const std::string path = path_from(folder + '/', name);
    std::error_code error;
    if (std::ranges::count(taken, path) > 0) {
      continue;
    }
    if (fs::is_symlink(image + path, error) || path == "/etc/passwd" || path == "/etc/group") {  // it adds the owner
      fs::copy(image + path, root + path, fs::copy_options::copy_symlinks, error);
    } else if (std::ranges::any_of(taken, [&](const std::string& other) { return is_beneath(other, path); })) {
      TRY(lay_out(image, root, path, taken, mounts));
    } else {
      mounts.push_back({.from = image + path, .to = path, .read_only = true});
    }
    if (error) {
      return fail("cannot copy {}: {}", image + path, error.message());
    }
  }
  return {};
}

class Podman final : public Runtime {
 public:
  Podman(const ContainerOrder& order, const ContainerFiles& files) : Runtime(order, files) {
    set_variable("CONTAINERS_CONF", settings_file());
    set_variable("PODMAN_IGNORE_CGROUPSV1_WARNING", "1");
    // Where `podman login` leaves it, which the state takes the place of.
    if (const std::string logins = fmt::format("/run/user/{}/containers/auth.json", own_uid());
        !environment_variable("REGISTRY_AUTH_FILE") && path_exists(logins)) {
      set_variable("REGISTRY_AUTH_FILE", logins);
    }
  }

  [[nodiscard]] std::string settings_file() const { return state() + "/containers.conf"; }

  // As plain files of the owner's. Podman's own store has files of other ids, and suits only one run directory.
  Result<> fetch(const std::string& url, const std::string& folder) override {
    const std::string name = with_registry(url.substr(url.find("://") + 3));
    std::vector<std::string> pull =
        podman({"pull", "--quiet", "--signature-policy=" + own_policy(), "docker://" + name});
    // Apptainer and Docker take plain HTTP from this host too.
    if (const std::string host = name.substr(0, name.find_first_of(":/")); host == "localhost" || host == "127.0.0.1") {
      pull.emplace_back("--tls-verify=false");
    }
    const std::string id{trim(TRY(run(std::move(pull))))};
    for (const char* list : {"Env", "Entrypoint", "Cmd"}) {
      const std::string format =
          fmt::format(R"(--format={{{{range .Config.{}}}}}{{{{printf "%s%c" . 0}}}}{{{{end}}}})", list);
      TRY(replace_file(path_from(folder, list), TRY(run(podman({"image", "inspect", format, id}))), 0600));
    }
    TRY(run(podman({"create", "--name=fetched", "--network=none", "--entrypoint=/bin/sh", id})));
    TRY(make_directories(folder + "/root", 0755));
    Pipe archive = TRY(make_pipe());
    Process exporter = TRY(start(podman({"export", "fetched"}), -1, archive.write.get()));
    archive.write.reset();
    TRY(run({"/usr/bin/env", "tar", "-xp", "--no-same-owner", "--anchored", "--exclude=dev/*", "-C", folder + "/root"},
            archive.read.get()));
    archive.read.reset();
    if (exporter.wait() != 0) {
      return fail(last_words());
    }
    TRY(run(podman({"rmi", "--force", id})));
    return {};
  }

  [[nodiscard]] Result<LocalImage> fetched(const std::string& folder) const override {
    LocalImage image{.path = folder + "/root"};
    image.environment = TRY(read_list(folder + "/Env"));
    image.entrypoint = TRY(read_list(folder + "/Entrypoint"));
    image.command = TRY(read_list(folder + "/Cmd"));
    return image;
  }

  Result<std::vector<std::string>> command_for(const LocalImage& image, std::vector<Mount> mounts,
                                               const std::vector<std::string>& command) override {
    if (::access(image.path.c_str(), R_OK | X_OK) != 0) {
      return fail_errno("read", image.path);
    }
    mounts.insert(mounts.begin(), {{.from = "/dev", .to = "/dev"}, {.from = "/dev/shm", .to = "/dev/shm"}});
    if (order().nvidia) {
      std::ranges::move(TRY(nvidia_driver()), std::back_inserter(mounts));
    }
    std::vector<std::string> taken{"/proc",      "/sys",          "/run/.containerenv", "/etc/mtab",
                                   "/etc/hosts", "/etc/hostname", "/etc/resolv.conf"};
    std::ranges::transform(mounts, std::back_inserter(taken), &Mount::to);
    const std::string root = state() + "/root";
    TRY(lay_out(image.path, root, "", taken, mounts));

    std::vector<std::string> line =
        podman({"run", "--interactive", "--log-driver=none", "--cgroups=no-conmon", "--pids-limit=-1", "--network=host",
                "--pid=host", "--ipc=host", "--uts=host", "--cgroupns=host", "--security-opt=unmask=ALL",
                "--security-opt=label=disable", "--group-add=keep-groups", "--workdir=/"});
    // Root's Podman gives the shell a cgroup, which this keeps beside ours.
    line.emplace_back(own_uid() == root_uid ? "--cgroup-parent=." : "--userns=keep-id");
    for (const std::string& assignment : image.environment) {
      line.push_back("--env=" + assignment);
    }
    std::ranges::transform(mounts, std::back_inserter(line), mount_option);
    line.insert(line.end(), {"--rootfs", root});
    line.insert(line.end(), command.begin(), command.end());
    return line;
  }

  // Some of its files belong to the owner's subordinate ids.
  Result<> clean_up() override {
    if (!path_exists(state() + "/store")) {
      return {};
    }
    const Result<std::string> removed = run(podman({"rm", "--all", "--force", "--time=0"}));
    if (own_uid() != root_uid) {
      TRY(run(podman({"unshare", "find", state(), "-xdev", "-mindepth", "1", "-type", "d", "-exec", "chown", "-h",
                      "0:0", "{}", "+"})));
    }
    return removed ? Result<>{} : fail(removed.error());
  }

 private:
  [[nodiscard]] std::vector<std::string> podman(std::initializer_list<std::string> arguments) const {
    std::vector<std::string> line{order().runtime,
                                  "--log-level=error",
                                  "--root=" + state() + "/store",
                                  "--runroot=" + state() + "/run",
                                  "--tmpdir=" + state() + "/tmp",
                                  "--runtime-flag=root=" + state() + "/oci"};
    line.insert(line.end(), arguments);
    return line;
  }

  // One that was installed under a prefix, as by conda, does not look there. Empty: it finds the user's or the
  // system's.
  [[nodiscard]] std::string own_policy() const {
    const std::string policy = "containers/policy.json";
    const std::string beside = fmt::format("{}/etc/{}", parent_of(program_folder()), policy);
    const bool has_usual =
        path_exists("/etc/" + policy) || path_exists(environment_variable("HOME").value_or("") + "/.config/" + policy);
    return has_usual || !path_exists(beside) ? "" : beside;
  }

  // What Apptainer's --nv would mount. Podman's own way needs a description of the cards that an admin has made.
  Result<std::vector<Mount>> nvidia_driver() {
    std::vector<Mount> mounts;
    const auto add = [&](const std::string& from, std::string to) {
      if (path_exists(from) && std::ranges::count(mounts, to, &Mount::to) == 0) {
        mounts.push_back({.from = from, .to = std::move(to), .read_only = true});
      }
    };
    // "libcuda.so.1 (libc6,x86-64) => /usr/lib/x86_64-linux-gnu/libcuda.so.1", with those of this machine's kind first
    for (const std::string& line : split(TRY(run({"/sbin/ldconfig", "-p"})), '\n')) {
      const std::vector<std::string> fields = words(line);
      const auto is_named = [&](std::string_view glob) { return glob_matches(glob, fields.front()); };
      if (fields.size() >= 4 && std::ranges::any_of(std::array{"libcuda.so*", "libnvidia-*", "libnvcuvid.so*",
                                                               "libnvoptix.so*", "lib*_nvidia.so*"},
                                                    is_named)) {
        add(fields.back(), path_from(driver_libraries, fields.front()));
      }
    }
    add("/usr/bin/nvidia-smi", "/usr/local/sbin/nvidia-smi");
    return mounts;
  }
};

}  // namespace

Result<std::unique_ptr<Runtime>> make_podman(const ContainerOrder& order, const ContainerFiles& files) {
  auto podman = std::make_unique<Podman>(order, files);
  TRY(replace_file(podman->settings_file(), fmt::format(podman_settings, files.state()), 0600));
  return podman;
}

}  // namespace allot::worker
